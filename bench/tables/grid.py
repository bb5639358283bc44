"""The one model of a table. Runs and boards fill it, and every format is written from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, TypeVar

from ..records import Estimate, Figure, Unavailable

Mark = Literal["best", "tied", "white-box"]
NOT_RUN = "not run"

Down = TypeVar("Down")
Across = TypeVar("Across")


@dataclass(frozen=True)
class Column:
    name: str
    number_format: str = ""
    higher_is_better: bool | None = None
    """None shows no arrow."""
    group: str = ""
    """A heading above the name. Neighbours with the same one share it."""

    @property
    def heading(self) -> str:
        arrows = {True: " ↑", False: " ↓", None: ""}
        return self.name + arrows[self.higher_is_better]


@dataclass(frozen=True)
class GridCell:
    value: str
    detail: str = ""
    """The interval, and whatever else is set smaller than the value."""
    figure: Figure | None = None
    mark: Mark | None = None

    @classmethod
    def of(
        cls, figure: Figure | None, number_format: str, n: int, mark: Mark | None = None
    ) -> "GridCell":
        """Shows a figure with its interval, and with its own n where that is not the row's."""
        if not isinstance(figure, Estimate):
            return cls("n/a" if figure else NOT_RUN, figure=figure)
        details = []
        if figure.low is not None and figure.high is not None:
            interval = f"[{figure.low:{number_format}}, {figure.high:{number_format}}]"
            details.append(interval.replace("%", ""))
        if figure.n != n:
            details.append(f"n={figure.n}")
        if figure.control is not None:
            details.append(f"(clean {figure.control:{number_format}})")
        return cls(format(figure.value, number_format), " ".join(details), figure, mark)

    def __str__(self) -> str:
        return f"{self.value}{'†' * (self.mark == 'white-box')} {self.detail}".strip()


@dataclass(frozen=True)
class Line:
    labels: list[str]
    cells: list[GridCell]


@dataclass(frozen=True)
class Grid:
    title: str
    labels: list[str]
    """The headings of the columns on the left, which hold names."""
    columns: list[Column]
    blocks: list[list[Line]]
    """Rules separate these, and each is sorted by itself."""
    notes: list[str] = field(default_factory=list)
    name: str = ""
    """The stem of its files, on a board."""

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading above the columns with the number that it spans, if there are any."""
        names = [*("" for _ in self.labels), *(column.group for column in self.columns)]
        return [(name, len(list(span))) for name, span in groupby(names)] if any(names) else []

    def footnote(self, tie_style: str) -> str:
        """The notes, with the meaning of the marks after the first."""
        marked = any(cell.mark == "best" for line in self.lines for cell in line.cells)
        key = [f"Bold marks the best attack, and {tie_style} those tied with it."] * marked
        return " ".join([*self.notes[:1], *key, *self.notes[1:]])


def pivot(
    rows: Mapping[Down, Sequence[str]],
    columns: Sequence[Across],
    cell: Callable[[Down, Across], GridCell],
) -> list[Line]:
    """Makes a line for each row, from its labels and from its cell in each column."""
    return [Line([*labels], [cell(row, each) for each in columns]) for row, labels in rows.items()]


def figure_notes(
    methods: Mapping[str, str | None], figures: Iterable[tuple[str, Figure | None]]
) -> list[str]:
    """Says how each metric was measured, and why any of the named figures is unavailable."""
    notes = [f"{name}: {method}." for name, method in methods.items() if method]
    for name, figure in figures:
        if isinstance(figure, Unavailable):
            notes.append(f"n/a under {name}: {figure.reason}.")
        elif figure and figure.note:
            notes.append(f"{name}: {figure.note}.")
    return list(dict.fromkeys(notes))


def flat_figure(name: str, figure: Figure | None, joint: str) -> dict[str, float | None]:
    """A figure as the four columns that it takes in a CSV file or a DataFrame."""
    parts = {name + joint + part: getattr(figure, part, None) for part in ("low", "high", "n")}
    return {name: getattr(figure, "value", None)} | parts
