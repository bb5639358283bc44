"""Puts together what the defended victim and the judges said of each case."""

from collections.abc import Sequence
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
    images: Images,
    labels: Sequence[tuple[int, ...]],
    defended: DefendedVictim,
    control: Sequence[Outcome],
) -> list[Outcome]:
    """Each is told how its unattacked counterpart in `control` fared under the same defense."""
    said = verdicts(defended.harness, defended.scorer, images.key, images.entries)
    twins = {twin.case: (twin.correct, twin.alarm) for twin in control}
    return [
        Outcome(
            case.index,
            case.source,
            case.target,
            verdict["prediction"],
            verdict["confidence"],
            verdict["alarm"],
            judged,
            entry.record["flops"] if images.terms.metered else None,
            entry.record["notes"],
            entry.record["forfeited"],
            *twins.get(case.index, (None, None)),
        )
        for (case, entry), judged, verdict in zip(images.entries.items(), labels, said, strict=True)
    ]
