"""The built-in metrics, installed as `bench.metrics`."""
