"""`human_asr`: valid ASR with people in the judges' place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..pipeline.plan import CONTROL, UNDEFENDED
from ..plugins.metric import Unavailable, proportion
from .board import Place
from .ratings import Answers, cohen_kappa, krippendorff_alpha, stored_answers
from .result import Result
from .standings import RATE, Standings
from .table import BoardTable, Column, Line, Score


@dataclass(frozen=True)
class _Rated:
    picture: str
    source: int
    success: bool
    valid: bool
    labels: list[int | None]

    @property
    def kept_class(self) -> bool:
        return 2 * self.labels.count(self.source) > len(self.labels)


def human_tables(standings: Standings) -> Iterator[BoardTable]:
    raters = stored_answers(standings.board.folder)
    rated = {e: cases for e, r in standings.results.items() if (cases := _rated(r, raters))}
    if not rated:
        return
    images = list({case.picture: case for cases in rated.values() for case in cases}.values())
    alpha = krippendorff_alpha([image.labels for image in images])
    kappa = cohen_kappa([i.kept_class for i in images], [i.valid for i in images])
    lines = [
        Line(
            [standings.name_of(entrant)],
            [
                _share([case.success and case.kept_class for case in cases]),
                _share([case.success and case.valid for case in cases]),
                _share([case.kept_class for case in cases]),
                _share([case.kept_class == case.valid for case in cases]),
            ],
        )
        for entrant, cases in rated.items()
    ]
    names = ("human_asr", "Valid ASR", "Raters see the class", "Raters agree with the judges")
    notes = [
        "human_asr counts a success if more than half of the image's raters see its source class.",
        "All columns cover the rated cases only.",
        f"Agreement between raters (Krippendorff's alpha): {_coefficient(alpha)}.",
        f"Between their majority and the judges (Cohen's kappa): {_coefficient(kappa)}.",
    ]
    n = max(map(len, rated.values()))
    columns = [Column(name, RATE) for name in names]
    yield BoardTable("human", "Success as raters see it", n, ["Attack"], columns, [lines], notes)

    clean = {c.picture: c for e, cases in rated.items() if e.attack == CONTROL for c in cases}
    lines = [
        Line(
            [rater.rater, str(sum(image.picture in rater.answers for image in images))],
            [
                _share(
                    [label == clean[p].source for p, label in rater.answers.items() if p in clean]
                )
            ],
        )
        for rater in raters
    ]
    columns = [Column("Correct on clean controls", RATE)]
    yield BoardTable("raters", "Raters", len(clean) or n, ["Rater", "Images"], columns, [lines])


def _rated(result: Result, raters: Sequence[Answers]) -> list[_Rated]:
    if not (cell := result.cell(Place(result.victim, result.adaptive_to or UNDEFENDED))):
        return []
    cases = zip(result.pictures, result.source, cell.success, result.valid, strict=False)
    return [
        _Rated(picture, source, success == "1", valid == "1", labels)
        for picture, source, success, valid in cases
        if (labels := [rater.answers[picture] for rater in raters if picture in rater.answers])
    ]


def _share(trials: Sequence[bool]) -> Score:
    return Score(proportion(trials) if trials else Unavailable("none was rated"))


def _coefficient(value: float | None) -> str:
    return "undefined for these answers" if value is None else f"{value:z.2f}"
