"""A board's plots: heat maps, success against quality and cost, and parameter sweeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..boards.board import Entrant, Place
from ..boards.columns import metric_column
from ..boards.ranking_table import score_column
from ..boards.standings import Standings
from ..records import Estimate
from ..tables.grid import Grid, GridCell

# Names stay text, fonts are embedded as publishers ask, and the same plot gives the same bytes.
_STYLE = {"text.parse_math": False, "pdf.fonttype": 42, "svg.hashsalt": "bench", "font.size": 9}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    svg: bytes
    pdf: bytes


def plots(standings: Standings, tables: Sequence[Grid]) -> list[Plot]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        return [
            Plot(name, title, _saved(figure, "svg"), _saved(figure, "pdf"))
            for name, title, figure in _figures(standings, tables)
        ]


def figures(standings: Standings, tables: Sequence[Grid]) -> list[tuple[str, str, Figure]]:
    """Each plot's name, title and figure."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        return list(_figures(standings, tables))


def _figures(standings: Standings, tables: Sequence[Grid]) -> Iterator[tuple[str, str, Figure]]:
    for table in tables:
        if table.name.startswith(("defenses", "transfer")):
            yield table.name, table.title, _heat_map(table)
        elif table.name.startswith("sweep"):
            yield table.name, table.title, _sweep(table)
    # The first metric of the images that can be compared at any n, if there is one.
    known = [
        m for m in standings.board.metrics if m in standings.metrics and m not in ("cost", "lead")
    ]
    quality = sorted(known, key=lambda m: (not (i := standings.metrics[m]).of_images, i.biased))
    axes = {"quality": quality[:1], "cost": ["cost"] * ("cost" in standings.metrics)}
    for name, metrics in axes.items():
        for metric in metrics:
            title = (
                f"{score_column(standings).name} against {metric_column(standings, metric).name}"
            )
            yield f"success-{name}", title, _trade_off(standings, metric)


def _heat_map(table: Grid) -> Figure:
    values = np.array([list(map(_value, line.cells)) for line in table.lines])
    rows, columns = values.shape
    figure = Figure((2.4 + 0.6 * columns, 0.9 + 0.3 * rows), layout="constrained")
    axes = figure.subplots()
    axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(columns), [c.name for c in table.columns], rotation=30, ha="right")
    axes.set_yticks(range(rows), [", ".join(line.labels) for line in table.lines])
    for (row, column), value in np.ndenumerate(values):
        text, colour = "not run" if np.isnan(value) else f"{value:.0%}", "wk"[not value > 0.55]
        axes.text(column, row, text, ha="center", va="center", color=colour)
    return figure


def _trade_off(standings: Standings, metric: str) -> Figure:
    figure = Figure((6.4, 3.4), layout="constrained")
    axes, points, names = figure.subplots(), list[Any](), []
    styles = zip(cycle("osD^vP*X<>p"), cycle(matplotlib.color_sequences["tab10"]))
    for victim in standings.board.victims:
        for attack, (marker, colour) in zip(standings.attacks, styles, strict=False):
            entrant = Entrant(attack, victim)
            x, y = standings.figure(entrant, Place(victim), metric), standings.score(entrant)
            if isinstance(x, Estimate) and isinstance(y, Estimate):
                errors = (_errors([y]), _errors([x]))
                points.append(
                    axes.errorbar(x.value, y.value, *errors, marker, color=colour, elinewidth=0.7)
                )
                names.append(standings.name_of(entrant))
    axes.set_xlabel(metric_column(standings, metric).heading)
    axes.set_ylabel(score_column(standings).heading)
    _as_percent(axes)
    legend = figure.legend(points, [""] * len(points), loc="outside right center", frameon=False)
    # Set afterwards, because a legend drops the names that start with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    return figure


def _sweep(table: Grid) -> Figure:
    """The SemDiff paper's Figure 5: a panel for each metric, over the parameter's values."""
    figure = Figure((1.9 * len(table.columns), 2.1), layout="constrained")
    panels = figure.subplots(1, len(table.columns))
    for position, (axes, column) in enumerate(zip(panels, table.columns, strict=True)):
        scores = (line.cells[position].figure for line in table.lines)
        found = {at: each for at, each in enumerate(scores) if isinstance(each, Estimate)}
        values = [each.value for each in found.values()]
        axes.errorbar(list(found), values, _errors(list(found.values())), fmt="o-", elinewidth=0.7)
        axes.set_xticks(range(len(table.lines)), [line.labels[0] for line in table.lines])
        axes.set(xlabel=table.labels[0], title=column.heading)
        if column.number_format.endswith("%"):
            _as_percent(axes)
    return figure


def _value(cell: GridCell) -> float:
    return cell.figure.value if isinstance(cell.figure, Estimate) else np.nan


def _errors(figures: Sequence[Estimate]) -> list[list[float]]:
    ends = ([f.low for f in figures], [f.high for f in figures])
    return [
        [0 if end is None else abs(end - f.value) for end, f in zip(side, figures, strict=True)]
        for side in ends
    ]


def _as_percent(axes: Axes) -> None:
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _saved(figure: Figure, format_: str) -> bytes:
    file = BytesIO()
    figure.savefig(file, format=format_, metadata=_NO_DATE[format_])
    return file.getvalue()
