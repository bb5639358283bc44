"""Writes a grid for a terminal, or as Markdown, LaTeX or CSV. pages/grid.html writes the HTML."""

import sys
from collections.abc import Callable, Mapping
from functools import cache
from itertools import chain
from typing import Any

from ..escaping import beyond_pdflatex, csv_text, for_latex, for_markdown
from ..progress import notify
from ..records import Estimate
from .grid import Column, Grid, GridCell, Line, Mark, flat_figure

_MARKDOWN_MARKS: dict[Mark, str] = {"best": "**%s**", "tied": "*%s*", "white-box": "%s†"}
_LATEX_MARKS: dict[Mark, str] = {
    "best": r"\textbf{%s}",
    "tied": r"\underline{%s}",
    "white-box": r"%s$^\dagger$",
}
_BESIDE = "%s %s"
_STACKED = r"\begin{tabular}[t]{@{}r@{}}%s\\[-1pt]\scriptsize %s\end{tabular}"
_NO_WIDER_THAN_THE_PAGE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def terminal(grid: Grid) -> str:
    # Imported here because the other formats do not need it.
    from rich import box, console, table, text

    shown = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for label in grid.labels:
        shown.add_column(text.Text(label))
    for column in grid.columns:
        shown.add_column(text.Text(_grouped(column, column.heading)), justify="right")
    for line in grid.lines:
        shown.add_row(*(text.Text(str(cell)) for cell in (*line.labels, *line.cells)))
    # Wide enough never to cut a figure short, whatever the terminal.
    screen = console.Console(file=sys.stdout, width=10_000)
    with screen.capture() as captured:
        screen.print(shown)
    return f"{grid.title}\n{captured.get()}".strip("\n")


def markdown(grid: Grid) -> str:
    """The table alone, without its title or notes."""
    header = map(for_markdown, (*grid.labels, *(_grouped(c, c.heading) for c in grid.columns)))
    rule = ["---"] * len(grid.labels) + ["--:"] * len(grid.columns)
    rows = (_written(line, for_markdown, _MARKDOWN_MARKS, _BESIDE) for line in grid.lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def latex(grid: Grid, caption: str, fitted: bool = False) -> str:
    """A `fitted` table has each interval under its value, and shrinks to the page by graphicx."""
    tabular = [
        rf"\begin{{tabular}}{{{'l' * len(grid.labels)}{'r' * len(grid.columns)}}}",
        r"\toprule",
        *_latex_groups(grid),
        _latex_row(
            [for_latex(name) for name in (*grid.labels, *(c.heading for c in grid.columns))]
        ),
    ]
    layout = _STACKED if fitted else _BESIDE
    for block in filter(None, grid.blocks):
        rows = (_written(line, for_latex, _LATEX_MARKS, layout) for line in block)
        tabular += [r"\midrule", *map(_latex_row, rows)]
    tabular += [r"\bottomrule", r"\end{tabular}"]
    environment = "table*" if fitted else "table"
    head = [rf"\begin{{{environment}}}", r"\centering", rf"\caption{{{for_latex(caption)}}}"]
    body = [_NO_WIDER_THAN_THE_PAGE, *tabular, "}"] if fitted else tabular
    text = "\n".join([*head, *body, rf"\end{{{environment}}}"])
    for character in beyond_pdflatex(text):
        _warn_once(character)
    return text


@cache
def _warn_once(character: str) -> None:
    notify(
        f"pdflatex cannot set {character!r} (U+{ord(character):04X}). Rename it or use LuaLaTeX."
    )


def csv(grid: Grid) -> str:
    def short(value: object) -> object:
        return float(f"{value:.6g}") if isinstance(value, float) else value

    return csv_text(map(short, row) for row in records(grid))


def records(grid: Grid) -> list[list[Any]]:
    """A header and then the rows, with each figure as its value, interval, n and mark."""
    header: list[str] = [*grid.labels]
    for column in grid.columns:
        name = _grouped(column, column.name)
        header += (
            [*flat_figure(name, None, " "), f"{name} mark"] if column.number_format else [name]
        )
    rows = (chain(line.labels, *map(_csv_parts, line.cells, grid.columns)) for line in grid.lines)
    return [header, *map(list, rows)]


def _csv_parts(cell: GridCell, column: Column) -> list[object]:
    if not column.number_format:
        return [cell.value]
    mark = cell.mark if isinstance(cell.figure, Estimate) else cell.value
    return [*flat_figure("", cell.figure, " ").values(), mark]


def _grouped(column: Column, name: str) -> str:
    return f"{column.group}: {name}" if column.group else name


def _written(
    line: Line, escape: Callable[[str], str], styles: Mapping[Mark, str], with_detail: str
) -> list[str]:
    texts = list(map(escape, line.labels))
    for cell in line.cells:
        value = styles[cell.mark] % escape(cell.value) if cell.mark else escape(cell.value)
        texts.append(with_detail % (value, escape(cell.detail)) if cell.detail else value)
    return texts


def _latex_groups(grid: Grid) -> list[str]:
    headings, rules, end = [], [], 0
    for group, width in grid.groups:
        start, end = end + 1, end + width
        headings.append(rf"\multicolumn{{{width}}}{{c}}{{{for_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{end}}}"] * bool(group)
    return [_latex_row(headings), " ".join(rules)] if headings else []


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
