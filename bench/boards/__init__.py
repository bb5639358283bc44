"""Leaderboards: a declared grid, its committed results, and the tables made from them."""
