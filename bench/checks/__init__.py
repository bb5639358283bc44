"""`bench check`: the protocol's tests, for anyone's plugin."""
