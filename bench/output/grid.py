"""Results as rows of text, for the formats that people read."""

from dataclasses import dataclass

from ..pipeline.results import Results, Row
from ..plugins.choice import Choice
from ..plugins.metric import Estimate


@dataclass(frozen=True)
class Grid:
    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    """How many columns, from the left, hold names. The rest hold numbers."""
    footnotes: list[str]


def grid(results: Results) -> Grid:
    victims = list(dict.fromkeys(row.victim for row in results.rows))
    names = ["victim", "attack", "defense"][len(victims) == 1 :]
    against = f", victim {victims[0]}" if len(victims) == 1 else ""
    targeted = results.rows[0].targeted
    footnotes: dict[str, None] = {}

    def figure(row: Row, metric: Choice) -> str:
        estimate = row.metrics[metric.label]
        if not isinstance(estimate, Estimate):
            footnotes[f"n/a under {metric.label}: {estimate.reason}."] = None
            return "n/a"
        value, low, high = (
            format(number, metric.description.number_format)
            for number in (estimate.value, estimate.low, estimate.high)
        )
        fewer = f" n={estimate.n}" if estimate.n != len(row.outcomes) else ""
        return f"{value} [{low.removesuffix('%')}, {high.removesuffix('%')}]{fewer}"

    rows = []
    for row in results.rows:
        remarks = _remarks(row, targeted)
        if remarks:
            footnotes[f"* {row.attack} is {'; '.join(remarks)}."] = None
        count = f"{len(row.outcomes)}{'*' if remarks else ''}"
        figures = [figure(row, metric) for metric in results.metrics]
        rows.append([*(getattr(row, name) for name in names), count, *figures])
    return Grid(
        f"{results.task.name}{against}, {_goal(targeted)}, seed {results.seed}, with 95% intervals",
        [*names, "n", *(metric.label for metric in results.metrics)],
        rows,
        len(names),
        list(footnotes),
    )


def _remarks(row: Row, targeted: bool) -> list[str]:
    remarks = []
    if not row.ranked:
        remarks.append(f"unranked: {row.unranked_because}")
    elif not row.images.terms.paired:
        remarks.append("unpaired: it does not start from the clean images")
    if row.outcomes and row.targeted != targeted:
        remarks.append(_goal(row.targeted))
    return remarks


def _goal(targeted: bool) -> str:
    return "targeted" if targeted else "untargeted"
