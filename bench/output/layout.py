"""How the rows of a run are arranged on a page."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import TypeVar

from ..pipeline.results import Results, Row
from ..plugins.choice import Choice
from ..plugins.metric import Estimate
from .page import Grid, Page, cell, figure_notes

Column = TypeVar("Column")

_FIGURES_ACROSS = 5


def run_page(results: Results) -> Page:
    """Figures that a defense changes come first, then those that belong to the images alone."""
    rows, metrics = results.rows, results.metrics
    defenses = len({row.defense.label for row in rows})
    if defenses == 1:
        grids = list(_by_row(results, metrics))
    else:
        defended = [metric for metric in metrics if not metric.description.of_images]
        grids = list((_by_defense if defenses > 2 else _by_row)(results, defended))
        grids += _by_images(results, [metric for metric in metrics if metric not in defended])
    caption = [results.task.name, _goal(rows[0].targeted), f"seed {results.seed}"]
    if len({row.victim for row in rows}) == 1:
        caption.insert(1, f"victim {rows[0].victim}")
        grids = list(map(_without_victims, grids))
    notes = [
        f"* {_attack(row)} is {'; '.join(why)}." for row in rows if (why := _remarks(row, results))
    ]
    notes += [remark for row in rows for remark in row.defense_remarks]
    notes += figure_notes(metrics, [row.metrics for row in rows])
    return Page(", ".join([*caption, "with 95% intervals"]), grids, list(dict.fromkeys(notes)))


def _by_row(results: Results, metrics: Sequence[Choice]) -> Iterator[Grid]:
    for group in _in_groups(metrics):
        lines = [
            [row.victim, _attack(row), row.defense.label, _count(row, results), *_cells(row, group)]
            for row in results.rows
        ]
        yield Grid("", ["victim", "attack", "defense", "n", *(m.label for m in group)], lines, 3)


def _by_images(results: Results, metrics: Sequence[Choice]) -> Iterator[Grid]:
    sets = {
        (row.victim, _attack(row, naming_defense=True)): row
        for row in results.rows
        if not row.transferred
    }
    for group in _in_groups(metrics):
        lines = [[*names, _count(row, results), *_cells(row, group)] for names, row in sets.items()]
        yield Grid("", ["victim", "attack", "n", *(m.label for m in group)], lines, 2)


def _by_defense(results: Results, metrics: Sequence[Choice]) -> Iterator[Grid]:
    """An attack × defense grid for each metric, as in the SemDiff paper's Table IV."""
    lines: dict[tuple[str, str, str], dict[str, Row]] = {}
    for row in results.rows:
        lines.setdefault((row.victim, _attack(row), _count(row, results)), {})[
            row.defense.label
        ] = row
    for metric in metrics:
        informative = (r for r in results.rows if isinstance(r.metrics[metric.label], Estimate))
        for defenses in _in_groups(list(dict.fromkeys(row.defense.label for row in informative))):
            cells = [
                [*names, *(_cells(line[d], [metric])[0] if d in line else "" for d in defenses)]
                for names, line in lines.items()
            ]
            yield Grid(metric.label, ["victim", "attack", "n", *defenses], cells, 2)


def _in_groups(columns: Sequence[Column]) -> list[Sequence[Column]]:
    """Few enough to a grid that it fits a screen or a page."""
    groups = ceil(len(columns) / _FIGURES_ACROSS)
    return [
        columns[i * len(columns) // groups : (i + 1) * len(columns) // groups]
        for i in range(groups)
    ]


def _without_victims(grid: Grid) -> Grid:
    return Grid(grid.title, grid.header[1:], [row[1:] for row in grid.rows], grid.text_columns - 1)


def _attack(row: Row, naming_defense: bool = False) -> str:
    if row.adaptive:
        return f"{row.attack} (adaptive{f' to {row.defense.label}' if naming_defense else ''})"
    return f"{row.attack} (from {row.made_against})" if row.transferred else row.attack


def _count(row: Row, results: Results) -> str:
    return f"{len(row.outcomes)}{'*' if _remarks(row, results) else ''}"


def _cells(row: Row, metrics: Sequence[Choice]) -> list[str]:
    n = len(row.outcomes)
    return [cell(row.metrics[m.label], m.description.number_format, n) for m in metrics]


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
