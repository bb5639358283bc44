"""The surrogate × target matrix of a run, and the parts of it that boards share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..pipeline.plan import WORST_CASE
from ..pipeline.results import Results, Row
from ..plugins.choice import Choice
from ..records import Estimate, Figure, Unavailable, mean_share
from .grid import Column, Grid, GridCell, Line
from .sheet import DataRow

BLACK_BOX = "black-box mean"
NOTES = [
    "† White-box: the attack was given this target, alone or in an ensemble.",
    "The black-box mean is over a line's other targets. Its interval allows for their sharing "
    "the same images.",
]
_RATES = ("asr", "valid_asr")


def black_box_mean(trials: Sequence[Sequence[bool]]) -> Figure:
    """`trials` has, for each black-box target, whether each case counts there."""
    if not (counts := list(map(sum, zip(*trials, strict=True)))):
        return Unavailable("no black-box target scored these images")
    return mean_share(counts, len(trials))


def transfer_grid(results: Results, metric: Choice, n_of: Callable[[Row], str]) -> Grid:
    """A column for each target. `n_of` says how a line shows its n."""
    targets = list(dict.fromkeys(row.victim for row in results.rows))
    style, averaged = metric.description.number_format, metric.label in _RATES
    shows_defense = len({row.defense.label for row in results.rows}) > 1

    def cell(row: Row | None) -> GridCell:
        if row is None:
            return GridCell("")
        shown = GridCell.of(row.metrics[metric.label], style, len(row.outcomes))
        return replace(shown, mark="white-box") if row.white_box else shown

    blocks: dict[str, list[Line]] = {}
    for rows in _lines(results):
        first, by_target = rows[0], {row.victim: row for row in rows}
        if not any(isinstance(row.metrics[metric.label], Estimate) for row in rows):
            continue
        cells = [GridCell(n_of(first)), *(cell(by_target.get(each)) for each in targets)]
        if averaged:
            mean = _means(rows).get(metric.label)
            cells.append(GridCell.of(mean, style, len(first.outcomes)) if mean else GridCell(""))
        attack = first.attack + " (adaptive)" * (first.adaptive and first.attack != WORST_CASE)
        labels = [*[first.defense.label] * shows_defense, attack, first.made_against or ""]
        blocks.setdefault(first.defense.label, []).append(Line(labels, cells))
    columns = list(map(Column, ["n", *targets, *[BLACK_BOX] * averaged]))
    headings = [*["defense"] * shows_defense, "attack", "surrogate"]
    return Grid(metric.label, headings, columns, list(blocks.values()))


def black_box_rows(results: Results) -> Iterator[DataRow]:
    """The means, as programs read them."""
    for rows in _lines(results):
        if means := _means(rows):
            first, targets = rows[0], [row.victim for row in rows if not row.white_box]
            names = {"attack": first.attack, "made_against": first.made_against}
            yield DataRow(names | {"defense": first.defense.label}, means, {"targets": targets})


def _lines(results: Results) -> list[list[Row]]:
    """Groups the rows that differ only in the victim that scored them."""
    lines: dict[tuple[object, ...], list[Row]] = {}
    for row in sorted(results.rows, key=lambda row: row.attack == WORST_CASE):
        adaptive = row.adaptive and row.attack != WORST_CASE
        lines.setdefault((row.attack, adaptive, row.made_against, row.defense.label), []).append(
            row
        )
    return list(lines.values())


def _means(rows: Sequence[Row]) -> dict[str, Figure]:
    """Images with no known surrogate have no target that is known to be black-box."""
    if not (unseen := [row.outcomes for row in rows if row.made_against and not row.white_box]):
        return {}
    return {
        "asr": black_box_mean([[o.success for o in each] for each in unseen]),
        "valid_asr": black_box_mean([[o.trial.valid_success for o in each] for each in unseen]),
    }
