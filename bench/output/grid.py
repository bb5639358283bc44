"""Results as grids of text, for the formats that people read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..pipeline.results import Results, Row
from ..plugins.choice import Choice
from ..plugins.metric import Estimate

Column = TypeVar("Column")

_FIGURES_ACROSS = 5


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    """How many columns, from the left, hold names. The rest hold numbers."""


@dataclass(frozen=True)
class Page:
    caption: str
    grids: list[Grid]
    footnotes: list[str]


def page(results: Results) -> Page:
    """One line for each row or, with several defenses, an attack × defense grid for each metric."""
    rows = results.rows
    victims = {row.victim for row in rows}
    against = f", victim {rows[0].victim}" if len(victims) == 1 else ""
    caption = f"{results.task.name}{against}, {_goal(rows[0].targeted)}, seed {results.seed}"
    several_defenses = len({row.defense.label for row in rows}) > 2
    grids = _by_defense(results) if several_defenses else _by_row(results)
    if len(victims) == 1:
        grids = (_without_first_column(grid) for grid in grids)
    return Page(
        f"{caption}, with 95% intervals", list(grids), list(dict.fromkeys(_footnotes(results)))
    )


def _by_row(results: Results) -> Iterator[Grid]:
    for metrics in _in_groups(results.metrics):
        header = ["victim", "attack", "defense", "n", *(metric.label for metric in metrics)]
        lines = [
            [
                *(row.victim, _attack(row), row.defense.label, _count(row, results)),
                *(_figure(row, metric) for metric in metrics),
            ]
            for row in results.rows
        ]
        yield Grid("", header, lines, 3)


def _by_defense(results: Results) -> Iterator[Grid]:
    lines: dict[tuple[str, str, str], dict[str, Row]] = {}
    for row in results.rows:
        lines.setdefault((row.victim, _attack(row), _count(row, results)), {})[
            row.defense.label
        ] = row
    for metric in results.metrics:
        informative = (
            row for row in results.rows if isinstance(row.metrics[metric.label], Estimate)
        )
        for defenses in _in_groups(list(dict.fromkeys(row.defense.label for row in informative))):
            cells = [
                [
                    *names,
                    *(_figure(line[name], metric) if name in line else "" for name in defenses),
                ]
                for names, line in lines.items()
            ]
            yield Grid(metric.label, ["victim", "attack", "n", *defenses], cells, 2)


def _in_groups(columns: Sequence[Column]) -> list[Sequence[Column]]:
    """Few enough to a grid that it fits a screen or a page."""
    return [columns[i : i + _FIGURES_ACROSS] for i in range(0, len(columns), _FIGURES_ACROSS)]


def _without_first_column(grid: Grid) -> Grid:
    return Grid(grid.title, grid.header[1:], [row[1:] for row in grid.rows], grid.text_columns - 1)


def _attack(row: Row) -> str:
    if row.adaptive:
        return f"{row.attack} (adaptive)"
    return f"{row.attack} (from {row.made_against})" if row.transferred else row.attack


def _count(row: Row, results: Results) -> str:
    return f"{len(row.outcomes)}{'*' if _remarks(row, results) else ''}"


def _figure(row: Row, metric: Choice) -> str:
    estimate = row.metrics[metric.label]
    if not isinstance(estimate, Estimate):
        return "n/a"
    value, low, high = (
        format(number, metric.description.number_format)
        for number in (estimate.value, estimate.low, estimate.high)
    )
    fewer = f" n={estimate.n}" if estimate.n != len(row.outcomes) else ""
    return f"{value} [{low.removesuffix('%')}, {high.removesuffix('%')}]{fewer}"


def _footnotes(results: Results) -> Iterator[str]:
    for row in results.rows:
        if remarks := _remarks(row, results):
            yield f"* {_attack(row)} is {'; '.join(remarks)}."
    for row in results.rows:
        yield from row.defense_remarks
    for row in results.rows:
        for name, figure in row.metrics.items():
            if not isinstance(figure, Estimate):
                yield f"n/a under {name}: {figure.reason}."


def _remarks(row: Row, results: Results) -> list[str]:
    remarks = []
    if not row.ranked:
        remarks.append(f"unranked: {row.unranked_because}")
    elif not row.images.terms.paired:
        remarks.append("unpaired: it does not start from the clean images")
    if row.outcomes and row.targeted != results.rows[0].targeted:
        remarks.append(_goal(row.targeted))
    return remarks


def _goal(targeted: bool) -> str:
    return "targeted" if targeted else "untargeted"
