"""What a command prints, in each of the five values of `--format`."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from ..escaping import csv_text, for_markdown
from ..plugins.choice import Choice
from ..records import Estimate, Figure
from . import writers
from .grid import Grid, flat_figure

_MOST_UNFITTED = 6


@dataclass(frozen=True)
class DataRow:
    """A row as programs read it."""

    fields: dict[str, object]
    figures: Mapping[str, Figure] = field(default_factory=dict)
    details: dict[str, object] = field(default_factory=dict)
    """What only JSON has room for."""


@dataclass(frozen=True)
class Sheet:
    """People get the caption, grids and notes. Programs get the rows."""

    caption: str
    grids: list[Grid]
    notes: list[str]
    rows: list[DataRow]
    metrics: Sequence[Choice] = ()
    transfer: Sequence[DataRow] = ()
    """A run's black-box means."""

    def flat(self) -> list[dict[str, object]]:
        """Each metric as `kid`, `kid_low`, `kid_high` and `kid_n`, then the methods."""
        described = {f"{name}_method": how for name, how in methods(self.metrics).items() if how}
        flat = []
        for row in self.rows:
            parts = (flat_figure(name, figure, "_") for name, figure in row.figures.items())
            flat.append(row.fields | {k: v for part in parts for k, v in part.items()} | described)
        return flat


def methods(metrics: Sequence[Choice]) -> dict[str, str | None]:
    return {metric.label: metric.description.remark for metric in metrics}


def as_table(sheet: Sheet) -> str:
    parts = [sheet.caption, *map(writers.terminal, sheet.grids), "\n".join(sheet.notes)]
    return "\n\n".join(parts).rstrip()


def as_json(sheet: Sheet) -> str:
    rows = list(map(_json_row, sheet.rows))
    transfer = {"transfer": list(map(_json_row, sheet.transfer))} if sheet.transfer else {}
    metrics = {
        m.label: {
            "higher_is_better": m.description.higher_is_better,
            "method": m.description.remark,
        }
        for m in sheet.metrics
    }
    return json.dumps({"rows": rows, "metrics": metrics, **transfer}, indent=2)


def as_csv(sheet: Sheet) -> str:
    rows = sheet.flat()
    return csv_text([rows[0].keys(), *(row.values() for row in rows)]).rstrip("\n")


def as_markdown(sheet: Sheet) -> str:
    tables = (
        f"**{for_markdown(grid.title)}**\n\n" * bool(grid.title) + writers.markdown(grid)
        for grid in sheet.grids
    )
    return "\n\n".join([*tables, *map(for_markdown, [f"Task {sheet.caption}.", *sheet.notes])])


def as_latex(sheet: Sheet) -> str:
    notes = " ".join([f"{sheet.caption}.", *sheet.notes])
    # Runs split their other tables to fit a page, but a transfer matrix stays whole.
    wide = [len(grid.columns) > _MOST_UNFITTED for grid in sheet.grids]
    tables = (
        writers.latex(grid, f"{grid.title}: {notes}" if grid.title else notes, fitted)
        for grid, fitted in zip(sheet.grids, wide, strict=True)
    )
    return "\n".join([rf"% Needs \usepackage{{booktabs{',graphicx' * any(wide)}}}.", *tables])


def _json_row(row: DataRow) -> dict[str, object]:
    return row.fields | row.details | {"metrics": {k: _figure(v) for k, v in row.figures.items()}}


def _figure(figure: Figure) -> dict[str, object]:
    if isinstance(figure, Estimate):
        extras = ("control", "note")
        return {k: v for k, v in asdict(figure).items() if v is not None or k not in extras}
    return {"value": None, "low": None, "high": None, "n": 0, "unavailable": figure.reason}


FORMATS: dict[str, Callable[[Sheet], str]] = {
    "table": as_table,
    "json": as_json,
    "csv": as_csv,
    "md": as_markdown,
    "latex": as_latex,
}
