"""The commands as Python functions. `bench` exports them, and docs/python.md describes them."""
