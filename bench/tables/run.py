"""Lays out the rows of `bench run`."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil

from ..pipeline.plan import WORST_CASE
from ..pipeline.results import Results, Row
from ..plugins.choice import Choice
from ..records import Estimate
from .grid import Column, Grid, GridCell, figure_notes, pivot
from .sheet import DataRow, Sheet, methods
from .transfer import NOTES, black_box_rows, transfer_grid

_FIGURES_ACROSS = 5

_Lines = Mapping[tuple[str, ...], Mapping[str, Row]]
"""Maps a line's names, which end with its n, to the row that fills each of its columns."""


def run_sheet(results: Results) -> Sheet:
    rows = results.rows
    victims = {f"victim {row.victim}" for row in rows}
    caption = [results.task.name, *(victims if len(victims) == 1 else ()), _goal(rows[0].targeted)]
    caption += [f"seed {results.seed}", "with 95% intervals"]
    notes = [
        f"* {_attack(row)} is {'; '.join(why)}." for row in rows if (why := _remarks(row, results))
    ]
    notes += [
        f"The evaluation of {row.defense.label} by {row.attack} may have failed: {sign}."
        for row in rows
        for sign in row.signs
    ]
    notes += [remark for row in rows for remark in row.defense_remarks]
    notes += figure_notes(
        methods(results.metrics),
        (f for row in rows if row.attack != WORST_CASE for f in row.metrics.items()),
    )
    notes += NOTES if any(row.transferred for row in rows) else []
    data, means = [_data_row(row, results) for row in rows], list(black_box_rows(results))
    grids, notes = list(_grids(results)), list(dict.fromkeys(notes))
    return Sheet(", ".join(caption), grids, notes, data, results.metrics, means)


def _grids(results: Results) -> Iterator[Grid]:
    """Figures that a defense changes come first, then those that belong to the images alone."""
    rows, metrics = results.rows, results.metrics
    defenses = list(dict.fromkeys(row.defense.label for row in rows))
    first = 0 if len({row.victim for row in rows}) > 1 else 1

    def grids(
        title: str, labels: list[str], lines: _Lines, columns: dict[str, Choice]
    ) -> Iterator[Grid]:
        def cell(names: tuple[str, ...], column: str) -> GridCell:
            if not (row := lines[names].get(column)):
                return GridCell(names[-1] if column == "n" else "")
            metric, n = columns[column], len(row.outcomes)
            return GridCell.of(row.metrics[metric.label], metric.description.number_format, n)

        for group in _in_groups(list(columns)):
            block = pivot({names: names[first:-1] for names in lines}, ["n", *group], cell)
            yield Grid(title, labels[first:], list(map(Column, ["n", *group])), [block])

    def names(row: Row, *others: str) -> tuple[str, ...]:
        return row.victim, *others, n_of(row)

    def n_of(row: Row) -> str:
        return f"{len(row.outcomes)}{'*' if _remarks(row, results) else ''}"

    transfers = any(row.transferred for row in rows)
    rescored = transfers or len(defenses) > 1
    alone = {m.label: m for m in metrics if m.description.of_images and rescored}
    defended = {m.label: m for m in metrics if m.label not in alone}
    if transfers:
        yield from (transfer_grid(results, metric, n_of) for metric in defended.values())
    elif len(defenses) <= 2:
        by_row = {names(r, _attack(r), r.defense.label): dict.fromkeys(defended, r) for r in rows}
        yield from grids("", ["victim", "attack", "defense"], by_row, defended)
    else:
        # An attack × defense grid for each metric, as in the SemDiff paper's Table IV.
        by_defense: dict[tuple[str, ...], dict[str, Row]] = {}
        for row in rows:
            by_defense.setdefault(names(row, _attack(row)), {})[row.defense.label] = row
        for label, metric in defended.items():
            measured = (r.defense.label for r in rows if isinstance(r.metrics[label], Estimate))
            yield from grids(
                label, ["victim", "attack"], by_defense, dict.fromkeys(measured, metric)
            )
    # Images that were made against no victim appear once, under the first that scored them.
    direct = (
        row
        for row in rows
        if row.attack != WORST_CASE
        and not row.transferred
        and (row.made_against or not transfers or row.victim == rows[0].victim)
    )
    by_images = {names(r, _attack(r, naming_defense=True)): dict.fromkeys(alone, r) for r in direct}
    yield from grids("", ["victim", "attack"], by_images, alone)


def _data_row(row: Row, results: Results) -> DataRow:
    fields: dict[str, object] = {
        "task": results.task.name,
        "seed": results.seed,
        "victim": row.victim,
        "attack": row.attack,
        "defense": row.defense.label,
        "adaptive": row.adaptive,
        "made_against": row.made_against,
        "white_box": row.white_box,
        "n": len(row.outcomes),
        "generated": row.images.generated,
        "targeted": row.targeted,
        "paired": row.images.terms.paired,
        "ranked": not row.unranked_because,
    }
    errors = [{"case": case, "error": why} for case, why in row.images.errors.items()]
    details = {
        "remarks": row.defense_remarks,
        "time": row.images.time(),
        "errors": errors,
        "signs": row.signs,
    }
    return DataRow(fields, row.metrics, dict(details))


def _in_groups(columns: Sequence[str]) -> list[Sequence[str]]:
    """Splits the columns evenly, so that each grid fits a screen or a page."""
    groups, n = ceil(len(columns) / _FIGURES_ACROSS), len(columns)
    return [columns[i * n // groups : (i + 1) * n // groups] for i in range(groups)]


def _attack(row: Row, naming_defense: bool = False) -> str:
    if row.adaptive and row.attack != WORST_CASE:
        return f"{row.attack} (adaptive{f' to {row.defense.label}' if naming_defense else ''})"
    return row.attack


def _remarks(row: Row, results: Results) -> list[str]:
    remarks = []
    if row.unranked_because:
        remarks.append(f"unranked: {row.unranked_because}")
    elif not row.images.terms.paired:
        remarks.append("unpaired: it does not start from the clean images")
    if row.outcomes and row.targeted != results.rows[0].targeted:
        remarks.append(_goal(row.targeted))
    return remarks


def _goal(targeted: bool) -> str:
    return "targeted" if targeted else "untargeted"
