"""Turns a name and parameters into a plugin, and describes it without importing it."""
