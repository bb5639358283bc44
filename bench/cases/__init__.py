"""The problems that attacks are given."""
