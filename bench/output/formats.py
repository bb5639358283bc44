"""The five values of `--format`."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict

from ..plugins.metric import Estimate, Unavailable
from .markup import latex_table, markdown_table
from .page import Grid
from .sheet import Sheet
from .text import csv_text, for_markdown


def as_table(sheet: Sheet) -> str:
    shown = sheet.page
    return "\n\n".join(
        [shown.caption, *map(_terminal_grid, shown.grids), "\n".join(shown.footnotes)]
    ).rstrip()


def as_json(sheet: Sheet) -> str:
    rows = [
        line.heading
        | line.details
        | {"metrics": {name: _figure(figure) for name, figure in line.figures.items()}}
        for line in sheet.lines
    ]
    metrics = {
        m.label: {
            "higher_is_better": m.description.higher_is_better,
            "method": m.description.remark,
        }
        for m in sheet.metrics
    }
    return json.dumps({"rows": rows, "metrics": metrics}, indent=2)


def as_csv(sheet: Sheet) -> str:
    rows = sheet.flat()
    return csv_text([rows[0].keys(), *(row.values() for row in rows)]).rstrip("\n")


def as_markdown(sheet: Sheet) -> str:
    shown = sheet.page
    notes = map(for_markdown, [f"Task {shown.caption}.", *shown.footnotes])
    return "\n\n".join([*map(markdown_table, shown.grids), *notes])


def as_latex(sheet: Sheet) -> str:
    shown = sheet.page
    notes = " ".join([f"{shown.caption}.", *shown.footnotes])
    tables = [latex_table(grid, notes) for grid in shown.grids]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *tables])


def _terminal_grid(grid: Grid) -> str:
    # Imported here because the other formats do not need it.
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for position, name in enumerate(grid.header):
        table.add_column(Text(name), justify="left" if position < grid.text_columns else "right")
    for row in grid.rows:
        table.add_row(*map(Text, row))
    # Wide enough never to cut a figure short, whatever the terminal.
    console = Console(file=sys.stdout, width=10_000)
    with console.capture() as captured:
        console.print(table)
    return f"{grid.title}\n{captured.get()}".strip("\n")


def _figure(figure: Estimate | Unavailable) -> dict[str, object]:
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
