"""Grids of text with their footnotes, for the formats that people read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..plugins.choice import Choice
from ..plugins.metric import Estimate, Unavailable

Mark = Literal["best", "tied"]


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    """How many columns, from the left, hold names. The rest hold numbers."""
    groups: list[str] = field(default_factory=list)
    """A heading above each column. Neighbours with the same one share it."""
    marks: dict[tuple[int, int], Mark] = field(default_factory=dict)
    """By row and column."""
    rules: frozenset[int] = frozenset()
    """The rows that start a new block."""


@dataclass(frozen=True)
class Page:
    caption: str
    grids: list[Grid]
    footnotes: list[str]


def cell(figure: Estimate | Unavailable, number_format: str, n: int) -> str:
    """A figure with its interval, and with its own n where that is not the row's."""
    if isinstance(figure, Unavailable):
        return "n/a"

    def number(value: float) -> str:
        return format(value, number_format)

    parts = [number(figure.value)]
    if figure.low is not None and figure.high is not None:
        parts.append(f"[{number(figure.low)}, {number(figure.high)}]".replace("%", ""))
    if figure.n != n:
        parts.append(f"n={figure.n}")
    if figure.control is not None:
        parts.append(f"(clean {number(figure.control)})")
    return " ".join(parts)


def methods(metrics: Sequence[Choice]) -> dict[str, str]:
    return {m.label: m.description.remark for m in metrics if m.description.remark}


def figure_notes(
    metrics: Sequence[Choice], rows: Sequence[Mapping[str, Estimate | Unavailable]]
) -> list[str]:
    notes = [f"{name}: {method}." for name, method in methods(metrics).items()]
    for figures in rows:
        for name, figure in figures.items():
            if isinstance(figure, Unavailable):
                notes.append(f"n/a under {name}: {figure.reason}.")
            elif figure.note:
                notes.append(f"{name}: {figure.note}.")
    return list(dict.fromkeys(notes))
