"""The five values of `--format`."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict

from ..pipeline.results import Results
from ..plugins.metric import Estimate, Unavailable
from .grid import grid
from .text import csv_text, for_latex, for_markdown


def as_table(results: Results) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = grid(results)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, name in enumerate(cells.header):
        table.add_column(Text(name), justify="left" if position < cells.text_columns else "right")
    for row in cells.rows:
        table.add_row(*map(Text, row))
    # Wide enough never to cut a figure short, whatever the terminal.
    console = Console(file=sys.stdout, width=10_000)
    with console.capture() as captured:
        console.print(table)
    return "\n".join([cells.caption, "", captured.get().rstrip(), *cells.footnotes])


def as_json(results: Results) -> str:
    rows = [
        results.heading(row)
        | {
            "time": row.images.time(),
            "errors": [{"case": case, "error": why} for case, why in row.images.errors.items()],
            "metrics": {name: _figure(figure) for name, figure in row.metrics.items()},
        }
        for row in results.rows
    ]
    return json.dumps({"rows": rows}, indent=2)


def as_csv(results: Results) -> str:
    rows = results.flat_rows()
    return csv_text([rows[0].keys(), *(row.values() for row in rows)]).rstrip("\n")


def as_markdown(results: Results) -> str:
    cells = grid(results)
    rule = ["---"] * cells.text_columns + ["--:"] * (len(cells.header) - cells.text_columns)
    lines = [
        f"| {' | '.join(map(for_markdown, row))} |" for row in (cells.header, rule, *cells.rows)
    ]
    notes = map(for_markdown, [f"Task {cells.caption}.", *cells.footnotes])
    return "\n\n".join(["\n".join(lines), *notes])


def as_latex(results: Results) -> str:
    cells = grid(results)
    header, *rows = (
        " & ".join(map(for_latex, row)) + r" \\" for row in (cells.header, *cells.rows)
    )
    columns = "l" * cells.text_columns + "r" * (len(cells.header) - cells.text_columns)
    caption = for_latex(" ".join([f"{cells.caption}.", *cells.footnotes]))
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _figure(figure: Estimate | Unavailable) -> dict[str, object]:
    if isinstance(figure, Estimate):
        return asdict(figure)
    return {"value": None, "low": None, "high": None, "n": 0, "unavailable": figure.reason}


FORMATS: dict[str, Callable[[Results], str]] = {
    "table": as_table,
    "json": as_json,
    "csv": as_csv,
    "md": as_markdown,
    "latex": as_latex,
}
