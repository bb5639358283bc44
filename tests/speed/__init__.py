"""Benchmarks, not tests. docs/speed.md says how to run them."""
