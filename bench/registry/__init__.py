"""Finds code by name: in entry points, or in a file of the user's."""
