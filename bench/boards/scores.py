"""Fills a table's cells from the results, and marks the best of each column."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..plugins.metric import Estimate, Unavailable
from .board import Entrant, Place
from .ranking import figure_marks, rate_marks
from .standings import RATE, RATES, Standings
from .table import Column, Line, Score

METRIC_NAMES = {
    **{name: name.upper() for name in ("asr", "fid", "kid", "brisque", "nima", "ssim", "lpips")},
    "valid_asr": "Valid ASR",
    "net_asr": "Net ASR",
    "validity": "Validity",
    "mean_weight": "Weight",
    "rejected": "Rejected",
    "auroc": "AUROC",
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
    return Column(name, standings.metrics.get(metric, RATE), group)


def block(
    standings: Standings,
    attacks: Sequence[str],
    questions: Sequence[Question],
    labels: Callable[[str], list[str]],
    marked: bool = True,
) -> list[Line]:
    """A line for each attack. Controls are left out of the comparison."""
    lines = [
        Line(
            labels(a), [Score(standings.figure(q.entrant(a), q.place, q.metric)) for q in questions]
        )
        for a in attacks
    ]
    for position, question in enumerate(questions if marked else ()):
        column = zip(attacks, (line.scores[position] for line in lines), strict=True)
        _mark(standings, question, {a: s for a, s in column if a not in standings.controls})
    return lines


def metric_notes(standings: Standings, metrics: Iterable[str], lines: Iterable[Line]) -> list[str]:
    """How each metric was measured, and why any figure is unavailable."""
    columns = [metric_column(standings, metric) for metric in metrics]
    notes = [f"{c.name}: {c.info.method}." for c in columns if c.info.method]
    for figure in (score.figure for line in lines for score in line.scores):
        if isinstance(figure, Unavailable):
            notes.append(f"n/a: {figure.reason}.")
        elif figure and figure.note:
            notes.append(f"Note: {figure.note}.")
    return list(dict.fromkeys(notes))


def _mark(standings: Standings, question: Question, scores: dict[str, Score]) -> None:
    figures = {a: s.figure for a, s in scores.items() if isinstance(s.figure, Estimate)}
    if len(figures) < 2 or (info := standings.metrics[question.metric]).biased:
        return
    if question.metric in RATES:
        trials = (
            standings.trials(question.entrant(a), question.place, question.metric) for a in figures
        )
        marks = rate_marks(list(filter(None, trials)))
    else:
        marks = figure_marks(list(figures.values()), info.higher_is_better)
    for attack, mark in zip(figures, marks, strict=True):
        scores[attack].mark = mark
