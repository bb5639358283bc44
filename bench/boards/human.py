"""`human_asr`: valid ASR with people in the judges' place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..pipeline.plan import CONTROL, UNDEFENDED
from ..records import Trial, Unavailable, proportion
from ..tables.grid import Grid, GridCell, Line
from .board import Place
from .columns import rate_column, sample_note
from .ratings import Answers, cohen_kappa, krippendorff_alpha, stored_answers
from .result import Result
from .standings import RATE, Standings


@dataclass(frozen=True)
class _Rated:
    picture: str
    source: int
    judged: Trial
    labels: list[int | None]

    @property
    def seen(self) -> Trial:
        """The trial with the raters' majority in the judges' place."""
        return self.judged._replace(valid=2 * self.labels.count(self.source) > len(self.labels))


def human_tables(standings: Standings) -> Iterator[Grid]:
    raters = stored_answers(standings.board.folder)
    rated = {e: cases for e, r in standings.results.items() if (cases := _rated(r, raters))}
    if not rated:
        return
    images = list({case.picture: case for cases in rated.values() for case in cases}.values())
    alpha = krippendorff_alpha([image.labels for image in images])
    kappa = cohen_kappa([i.seen.valid for i in images], [i.judged.valid for i in images])
    n, lines = max(map(len, rated.values())), []
    for entrant, cases in rated.items():
        shares = (
            [case.seen.valid_success for case in cases],
            [case.judged.valid_success for case in cases],
            [case.seen.valid for case in cases],
            [case.seen == case.judged for case in cases],
        )
        lines.append(Line([standings.name_of(entrant)], [_share(each, n) for each in shares]))
    names = ("human_asr", "Valid ASR", "Raters see the class", "Raters agree with the judges")
    notes = [
        sample_note(n),
        "human_asr counts a success if more than half of the image's raters see its source class.",
        "All columns cover the rated cases only.",
        f"Agreement between raters (Krippendorff's alpha): {_coefficient(alpha)}.",
        f"Between their majority and the judges (Cohen's kappa): {_coefficient(kappa)}.",
    ]
    columns = list(map(rate_column, names))
    yield Grid("Success as raters see it", ["Attack"], columns, [lines], notes, "human")

    clean = {c.picture: c for e, cases in rated.items() if e.attack == CONTROL for c in cases}
    n, lines = len(clean) or n, []
    for rater in raters:
        correct = [label == clean[p].source for p, label in rater.answers.items() if p in clean]
        answered = sum(image.picture in rater.answers for image in images)
        lines.append(Line([rater.rater, str(answered)], [_share(correct, n)]))
    columns = [rate_column("Correct on clean controls")]
    yield Grid("Raters", ["Rater", "Images"], columns, [lines], [sample_note(n)], "raters")


def _rated(result: Result, raters: Sequence[Answers]) -> list[_Rated]:
    trials = result.trials(Place(result.victim, result.adaptive_to or UNDEFENDED))
    return [
        _Rated(picture, source, trial, labels)
        for picture, source, trial in zip(result.pictures, result.source, trials, strict=False)
        if (labels := [rater.answers[picture] for rater in raters if picture in rater.answers])
    ]


def _share(trials: Sequence[bool], n: int) -> GridCell:
    figure = proportion(trials) if trials else Unavailable("none was rated")
    return GridCell.of(figure, RATE.number_format, n)


def _coefficient(value: float | None) -> str:
    return "undefined for these answers" if value is None else f"{value:z.2f}"
