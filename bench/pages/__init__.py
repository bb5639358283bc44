"""The two self-contained HTML pages of a board, and its plots."""
