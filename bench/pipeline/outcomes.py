"""Puts together what the defended victim and the judges said of each case."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..keys import key_of
from ..plugins.defense import Defended
from ..plugins.metric import Outcome
from ..tasks.models import ClassifierSpec
from .defended import DefendedVictim, undefended
from .harness import Harness
from .images import Images
from .verdicts import Scorer, verdicts


def judged(harness: Harness, images: Images) -> list[tuple[int, ...]]:
    """Every judge's label for each image."""

    def build(judge: ClassifierSpec) -> Defended:
        return undefended(harness.models.classifier(judge, exact=True))

    labels = []
    for position, (name, judge) in enumerate(harness.task.judges.items()):
        scorer = Scorer(
            f"judge {name}", key_of(harness.judges_identity, position), partial(build, judge)
        )
        labels.append(
            [v["prediction"] for v in verdicts(harness, scorer, images.key, images.entries)]
        )
    return list(zip(*labels, strict=True))


def outcomes(
    images: Images, labels: Sequence[tuple[int, ...]], defended: DefendedVictim
) -> list[Outcome]:
    said = verdicts(defended.harness, defended.scorer, images.key, images.entries)
    return [
        Outcome(
            case=case.index,
            source=case.source,
            target=case.target,
            judged=judged,
            flops=entry.record["flops"] if images.terms.metered else None,
            notes=entry.record["notes"],
            forfeited=entry.record["forfeited"],
            **verdict,
        )
        for (case, entry), judged, verdict in zip(images.entries.items(), labels, said, strict=True)
    ]


def beside_control(attacked: Sequence[Outcome], control: Sequence[Outcome]) -> list[Outcome]:
    """The outcomes, each told how its unattacked counterpart fared under the same defense."""
    clean = {outcome.case: outcome for outcome in control}
    return [
        replace(outcome, clean_correct=twin.correct, clean_alarm=twin.alarm)
        if (twin := clean.get(outcome.case))
        else outcome
        for outcome in attacked
    ]
