"""One table of a board, as figures, and its forms as text."""

from dataclasses import dataclass, field

from ..output.markup import latex_table, markdown_table
from ..output.page import Grid, Mark, cell
from ..output.text import csv_text, for_markdown
from ..plugins.metric import Estimate, Unavailable
from .result import MetricInfo

NOT_RUN = "not run"


@dataclass(frozen=True)
class Column:
    name: str
    info: MetricInfo
    group: str = ""

    @property
    def heading(self) -> str:
        return f"{self.name} {'↑' if self.info.higher_is_better else '↓'}"


@dataclass
class Score:
    figure: Estimate | Unavailable | None
    """None if it has not been run."""
    mark: Mark | None = None


@dataclass(frozen=True)
class Line:
    labels: list[str]
    scores: list[Score]


@dataclass(frozen=True)
class BoardTable:
    name: str
    """The stem of its files."""
    title: str
    n: int
    labels: list[str]
    columns: list[Column]
    blocks: list[list[Line]]
    notes: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block]

    def text_of(self, score: Score, column: Column) -> str:
        return cell(score.figure, column.info.number_format, self.n) if score.figure else NOT_RUN

    def markdown(self, with_notes: bool = True) -> str:
        notes = [self.all_notes("italics")] if with_notes else []
        return "\n\n".join([markdown_table(self._grid()), *map(for_markdown, notes)])

    def latex(self) -> str:
        caption = f"{self.title}. {self.all_notes('underlining')}"
        table = latex_table(self._grid(), caption, fitted=True)
        return f"% Needs \\usepackage{{booktabs,graphicx}}.\n{table}\n"

    def csv(self) -> str:
        names = [f"{c.group}: {c.name}" if c.group else c.name for c in self.columns]
        parts = ("", " low", " high", " n", " mark")
        header = [*self.labels, *(name + part for name in names for part in parts)]
        rows = (
            [*line.labels, *(part for score in line.scores for part in _csv_parts(score))]
            for line in self.lines
        )
        return csv_text([header, *rows])

    def all_notes(self, tie_style: str) -> str:
        notes = [f"n = {self.n}, with 95% intervals."]
        if any(score.mark for line in self.lines for score in line.scores):
            notes.append(f"Bold marks the best attack, and {tie_style} those tied with it.")
        return " ".join([*notes, *self.notes])

    def _grid(self) -> Grid:
        lines, skip = self.lines, len(self.labels)
        return Grid(
            "",
            [*self.labels, *(column.heading for column in self.columns)],
            [[*line.labels, *map(self.text_of, line.scores, self.columns)] for line in lines],
            skip,
            [""] * skip + [column.group for column in self.columns],
            {
                (row, skip + column): score.mark
                for row, line in enumerate(lines)
                for column, score in enumerate(line.scores)
                if score.mark
            },
            frozenset(sum(map(len, self.blocks[:end])) for end in range(len(self.blocks))),
        )


def _csv_parts(score: Score) -> list[object]:
    if not isinstance(figure := score.figure, Estimate):
        return [None, None, None, None, "n/a" if figure else NOT_RUN]
    bounds = (figure.value, figure.low, figure.high)
    return [*(v if v is None else float(f"{v:.6g}") for v in bounds), figure.n, score.mark]
