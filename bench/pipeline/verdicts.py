"""stored images → defense → verdicts. Verdicts are keyed by the pixels that they were given."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from ..keys import key_of
from ..plugins.choice import Choice
from ..plugins.defense import Decision, Defended
from ..plugins.metric import Outcome
from ..store.entry import Entry, Record
from ..store.ledger import look_up
from .harness import Harness, Victim
from .images import Images
from .prepare import Prepared

if TYPE_CHECKING:
    from torch import nn

    from ..tasks.schema import ClassifierSpec

_VERSION = 1


def outcomes(harness: Harness, images: Images, victim: Victim, defense: Choice) -> list[Outcome]:
    prepared = Prepared(harness, defense, victim)
    models = harness.inputs({"victim", *defense.description.step.uses}, victim)
    verdicts = _verdicts(
        harness,
        images,
        key_of(defense.identity, prepared.digest(), models),
        f"{victim.label}, defense {defense.label}",
        lambda: _defended(harness, victim, prepared),
    )
    judged = [
        _verdicts(
            harness,
            images,
            key_of(harness.judges_identity, position),
            f"judge {name}",
            partial(_undefended, harness, judge),
        )
        for position, (name, judge) in enumerate(harness.task.judges.items())
    ]
    return [
        Outcome(
            case=case.index,
            source=case.source,
            target=case.target,
            judged=tuple(labels[entry.record["pixels"]]["prediction"] for labels in judged),
            flops=entry.record["flops"] if images.terms.metered else None,
            forfeited=entry.record["forfeited"],
            notes=entry.record["notes"],
            **verdicts[entry.record["pixels"]],
        )
        for case, entry in images.entries.items()
    ]


def _verdicts(
    harness: Harness, images: Images, scorer: str, label: str, build: Callable[[], Defended]
) -> dict[str, Record]:
    classifier = cache(build)

    def decide(entries: list[Entry]) -> list[Record]:
        from .decisions import decide

        return decide(classifier(), entries, harness.models, label)

    # One shelf for each set of images, so that a small run never reads a large one's verdicts.
    shelf = harness.store.shelf("verdicts", key_of(_VERSION, scorer, images.key), label)
    by_pixels = {entry.record["pixels"]: entry for entry in images.entries.values()}
    return look_up(shelf, by_pixels, decide, harness.batch_size, f"Scoring with {label}")


def _undefended(harness: Harness, model: "ClassifierSpec | nn.Module") -> Defended:
    classifier = harness.models.classifier(model, exact=True)
    return lambda images: Decision(classifier(images))


def _defended(harness: Harness, victim: Victim, prepared: Prepared) -> Defended:
    from ..models.context import Context

    defense, tensors = prepared.choice.plugin(), prepared.tensors()
    context = Context(harness.models, victim.model, defense.uses(), True, tensors, lambda _: None)
    defended: Defended = defense.defend(_undefended(harness, victim.model), context)
    return defended
