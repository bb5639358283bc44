"""Fills a table's cells from the results, and marks the best of each column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..pipeline.plan import WORST_CASE
from ..records import Estimate
from ..tables.grid import Column, GridCell, Line, Mark, figure_notes, pivot
from .board import RATES, Entrant, Place
from .ranking import figure_marks, rate_marks
from .standings import RATE, Standings

TIES = "Rates tie unless an exact McNemar test, Holm-corrected within the column, parts them at 5%."

METRIC_NAMES = {
    **{name: name.upper() for name in ("asr", "fid", "kid", "brisque", "nima", "ssim", "lpips")},
    "valid_asr": "Valid ASR",
    "net_asr": "Net ASR",
    "validity": "Validity",
    "mean_weight": "Weight",
    "rejected": "Rejected",
    "auroc": "AUROC",
    "lead": "Lead",
    "cost": "GFLOPs",
    "l2": "L2",
}


@dataclass(frozen=True)
class Question:
    """One column: a metric of the images that were made against a victim."""

    metric: str
    victim: str
    place: Place
    adaptive: bool = False

    def entrant(self, attack: str) -> Entrant:
        return Entrant(attack, self.victim, self.place.defense if self.adaptive else None)


def metric_column(standings: Standings, metric: str, group: str = "") -> Column:
    name = standings.board.names.get(metric) or METRIC_NAMES.get(metric, metric)
    info = standings.metrics.get(metric, RATE)
    return Column(name, info.number_format, info.higher_is_better, group)


def rate_column(name: str) -> Column:
    return Column(name, RATE.number_format, RATE.higher_is_better)


def block(
    standings: Standings,
    rows: Mapping[str, Sequence[str]],
    questions: Sequence[Question],
    marked: bool = True,
) -> list[Line]:
    """`rows` maps each attack to the labels of its line. Only ranked attacks are marked."""
    rivals = [
        attack
        for attack in rows
        if attack not in {*standings.controls, *standings.unranked, WORST_CASE}
    ]
    marks = {question: _marks(standings, question, rivals) for question in questions if marked}

    def cell(attack: str, question: Question) -> GridCell:
        figure = standings.figure(question.entrant(attack), question.place, question.metric)
        number_format = standings.metrics.get(question.metric, RATE).number_format
        mark = marks.get(question, {}).get(attack)
        return GridCell.of(figure, number_format, standings.board.n, mark)

    return pivot(rows, questions, cell)


def metric_notes(standings: Standings, metrics: Sequence[str], lines: Iterable[Line]) -> list[str]:
    """`metrics` are those of the lines' first cells."""
    methods = {
        metric_column(standings, metric).name: standings.metrics.get(metric, RATE).method
        for metric in metrics
    }
    named = (zip(methods, line.cells, strict=False) for line in lines)
    return figure_notes(methods, ((name, cell.figure) for line in named for name, cell in line))


def sample_note(n: int) -> str:
    return f"n = {n}, with 95% intervals."


def _marks(standings: Standings, q: Question, attacks: Sequence[str]) -> dict[str, Mark | None]:
    found = {attack: standings.figure(q.entrant(attack), q.place, q.metric) for attack in attacks}
    figures = {attack: each for attack, each in found.items() if isinstance(each, Estimate)}
    # A larger lead is more effort, and not a better attack.
    if len(figures) < 2 or (info := standings.metrics[q.metric]).biased or q.metric == "lead":
        return {}
    if q.metric in RATES:
        marks = rate_marks(
            [standings.trials(q.entrant(a), q.place, q.metric) or [] for a in figures]
        )
    else:
        marks = figure_marks(list(figures.values()), info.higher_is_better)
    return dict(zip(figures, marks, strict=True))


def victim_label(standings: Standings, victim: str = "Victim") -> list[str]:
    """A first column, which only a board with several victims needs."""
    return [standings.board.name_of(victim)] * (len(standings.board.victims) > 1)


def against(standings: Standings) -> str:
    victim, *others = standings.board.victims
    return "" if others else f", against {standings.board.name_of(victim)}"


def unpaired_notes(standings: Standings) -> Iterator[str]:
    name_of = standings.board.name_of
    for attack in standings.attacks:
        result = standings.results.get(Entrant(attack, standings.board.victims[0]))
        if result and not result.paired:
            control = f" Read it beside {name_of(result.control)}." if result.control else ""
            yield f"{name_of(attack)} does not start from the clean images.{control}"
