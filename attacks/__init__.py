"""The built-in attacks, installed as `bench.attacks`."""
