"""Keeps a board's ranking between two comments in a README, and all else as it is."""

import re
from itertools import zip_longest
from pathlib import Path

from ..errors import BenchError

# Code is matched first, so that a marker that it quotes is not taken for one.
_CODE_OR_MARKER = re.compile(
    rb"^ {0,3}(?P<fence>```+|~~~+)[^`\n]*\n(?s:.*?)(^ {0,3}(?P=fence)|\Z)"
    rb"|(?P<ticks>`+)[^\n]+?(?P=ticks)"
    rb"|(?P<marker><!-- (board: (?P<name>[^\n]+?)|/board) -->)",
    re.MULTILINE,
)


def with_table(readme: Path, board: str, table: str) -> bytes | None:
    """What the README should hold, or None if it has no place for this board."""
    text = readme.read_bytes()
    markers = [match for match in _CODE_OR_MARKER.finditer(text) if match["marker"]]
    if all(marker["name"] != board.encode() for marker in markers):
        return None
    pairs = list(zip_longest(markers[::2], markers[1::2]))
    for opening, closing in pairs:
        if not (opening["name"] and closing and not closing["name"]):
            line = text.count(b"\n", 0, opening.start()) + 1
            raise BenchError(
                f"{readme}, line {line}: {opening[0].decode(errors='replace')} has no partner, so "
                "no table was changed. Each <!-- board: NAME --> needs its own <!-- /board -->."
            )
    between = f"\n{table}\n".encode().replace(b"\n", b"\r\n" if b"\r\n" in text else b"\n")
    for opening, closing in reversed(pairs):
        if opening["name"] == board.encode():
            text = text[: opening.end()] + between + text[closing.start() :]
    return text
