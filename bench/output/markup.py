"""A grid as a Markdown table, or as a booktabs one."""

import re
from collections.abc import Callable, Mapping
from itertools import groupby

from .page import Grid, Mark
from .text import for_latex, for_markdown

_MARKDOWN_MARKS: dict[Mark, str] = {"best": "**%s**", "tied": "*%s*"}
_LATEX_MARKS: dict[Mark, str] = {"best": r"\textbf{%s}", "tied": r"\underline{%s}"}
_BESIDE = "%s %s"
_STACKED = r"\begin{tabular}[t]{@{}r@{}}%s\\[-1pt]\scriptsize %s\end{tabular}"
_NO_WIDER_THAN_THE_PAGE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def markdown_table(grid: Grid) -> str:
    groups = grid.groups or [""] * len(grid.header)
    header = [
        for_markdown(f"{group}: {name}" if group else name)
        for group, name in zip(groups, grid.header, strict=True)
    ]
    rule = ["---"] * grid.text_columns + ["--:"] * (len(grid.header) - grid.text_columns)
    rows = _marked(grid, for_markdown, _MARKDOWN_MARKS, _BESIDE)
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([f"**{for_markdown(grid.title)}**\n", *lines] if grid.title else lines)


def latex_table(grid: Grid, notes: str, fitted: bool = False) -> str:
    """A `fitted` table has each interval under its value, and shrinks to the page by graphicx."""
    body = []
    for number, row in enumerate(
        _marked(grid, for_latex, _LATEX_MARKS, _STACKED if fitted else _BESIDE)
    ):
        body += [r"\midrule"] * (number == 0 or number in grid.rules) + [_latex_row(row)]
    columns = "l" * grid.text_columns + "r" * (len(grid.header) - grid.text_columns)
    tabular = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *_latex_groups(grid.groups),
        _latex_row(list(map(for_latex, grid.header))),
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    environment = "table*" if fitted else "table"
    caption = for_latex(f"{grid.title}: {notes}" if grid.title else notes)
    return "\n".join(
        [
            rf"\begin{{{environment}}}",
            r"\centering",
            rf"\caption{{{caption}}}",
            *([_NO_WIDER_THAN_THE_PAGE, *tabular, "}"] if fitted else tabular),
            rf"\end{{{environment}}}",
        ]
    )


def _marked(
    grid: Grid, escape: Callable[[str], str], styles: Mapping[Mark, str], with_interval: str
) -> list[list[str]]:
    def written(text: str, row: int, column: int) -> str:
        if column < grid.text_columns:
            return escape(text)
        value, *interval = map(escape, re.split(r" (?=\[|n=)", text, maxsplit=1))
        if mark := grid.marks.get((row, column)):
            value = styles[mark] % value
        return with_interval % (value, *interval) if interval else value

    return [[written(t, r, c) for c, t in enumerate(row)] for r, row in enumerate(grid.rows)]


def _latex_groups(groups: list[str]) -> list[str]:
    if not any(groups):
        return []
    headings, rules, end = [], [], 0
    for group, columns in groupby(groups):
        start, end = end + 1, end + len(list(columns))
        headings.append(rf"\multicolumn{{{end - start + 1}}}{{c}}{{{for_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{end}}}"] * bool(group)
    return [_latex_row(headings), " ".join(rules)]


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
