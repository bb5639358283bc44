"""Keeps users' names as text in formats that would otherwise interpret them."""

import csv
import io
import re
from collections.abc import Iterable

_GREEK = "alpha beta gamma delta epsilon lambda mu sigma tau"
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "×": r"$\times$",
    **{letter: f"$\\{name}$" for letter, name in zip("αβγδελμστ", _GREEK.split(), strict=True)},
}
# An underscore inside a word, and a bracket that opens no link, mean nothing in Markdown.
_MARKDOWN = re.compile(r"[\\`*|<>&~$#]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])")


def for_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX)).replace("--", "-{}-")


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    # A spreadsheet would run such a cell as a formula.
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
