"""Puts a victim behind its defenses, and records what a classifier says of stored images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ..errors import BenchError
from ..interface.adaptive import Adaptive
from ..interface.batch import lead_of
from ..interface.context import Context
from ..interface.decision import Decision, Defended
from ..interface.defense import Defense
from ..models.device import true_float32
from ..models.guard import Guard
from ..models.loaded import Models
from ..models.randomness import generator_states
from ..models.tensors import decode_batch
from ..registry.blame import running
from ..store.entry import Entry, Record
from ..tasks.case import Case
from ..tasks.networks import Network
from .load import trained_tensors

# Noise may take a pixel well outside [0, 1], but not as far as another scale does.
_WILDEST_PIXEL = 16
_ROUNDING = 1e-3


@dataclass
class DefendedNetwork:
    classify: Defended
    guard: Guard
    has_repeated: bool = False
    """Whether it has been seen to answer the same twice."""

    def __call__(self, images: Tensor) -> Decision:
        return self.classify(images)


def defend(
    victim: Network,
    defenses: Sequence[tuple[Defense, Path | Entry | None]],
    calibrations: Mapping[int, tuple[float, float]],
    models: Models,
    for_attack: bool = False,
) -> DefendedNetwork:
    """The victim behind defenses, each given with its trained weights.

    `calibrations` maps a detector's position to its threshold and its alarm's unit. `for_attack`
    asks for the version that passes gradients.
    """
    exact, guard = not for_attack, Guard.of(*(defense for defense, _ in defenses))
    network = models.classifier(victim, exact)

    def undefended(images: Tensor) -> Decision:
        if guard.is_on and exact and (most := float(images.detach().abs().max())) > _WILDEST_PIXEL:
            names = "+".join(type(defense).__name__ for defense, _ in defenses)
            raise BenchError(f"{names} gave the victim pixels up to {most:.3g}. Keep to [0, 1].")
        return Decision(network(images))

    classifier: Defended = undefended
    for position, (defense, weights) in reversed(list(enumerate(defenses))):
        prepared, (threshold, unit) = (
            trained_tensors(weights, models),
            calibrations.get(position, (None, 1)),
        )
        context = Context(
            models,
            models.task,
            victim,
            defense.uses(),
            exact,
            prepared,
            threshold=threshold,
            alarm_unit=unit,
        )
        wrap = defense.stand_in if for_attack else defense.defend
        subject = f"The defense {type(defense).__name__}"
        with running(subject), models.seeded(0), models.guarded(guard):
            classifier = wrap(classifier, context)
            guard.require_no_harm(subject)
        if not callable(classifier):
            raise BenchError(f"{subject} must return a classifier, not {classifier!r:.80}.")
    return DefendedNetwork(classifier, guard)


def adapt(
    real: Defended,
    stand_in: Defended,
    draws: int,
    victim: Network,
    typical: Sequence[Case],
    models: Models,
) -> Adaptive:
    clean = decode_batch((case.clean.payload() for case in typical), models.device)
    with models.seeded(0):
        return Adaptive(real, stand_in, draws, models.classifier(victim, exact=True), clean)


def decide(
    classifier: DefendedNetwork,
    label: str,
    batched: bool,
    batch: Sequence[tuple[Case, Entry]],
    models: Models,
) -> list[Record]:
    """Each image's `prediction`, `confidence`, `alarm` and `leads`."""
    subject, records = f"Scoring with {label}", []
    with running(subject), models.guarded(classifier.guard):
        for part in [batch] if batched else zip(batch):
            decision = _decision(classifier, subject, batched, part, models)
            if classifier.guard.is_on and not classifier.has_repeated:
                classifier.guard.require_no_harm(subject)
                _require_alike(
                    decision, _decision(classifier, subject, batched, part, models), subject
                )
                classifier.has_repeated = True
            records += _records(decision, subject, [case for case, _ in part])
        classifier.guard.require_no_harm(subject)
    return records


def _decision(
    classifier: Defended,
    subject: str,
    batched: bool,
    batch: Sequence[tuple[Case, Entry]],
    models: Models,
) -> Decision:
    images = decode_batch((entry.payload() for _, entry in batch), models.device)
    seeds = [case.seed_for("defense") for case, _ in batch]
    with models.seeded(seeds[0], seeds if batched else ()), torch.no_grad(), true_float32():
        before = generator_states(models.device)
        decision = classifier(images)
        for library, state in generator_states(models.device).items():
            if batched and state != before[library]:
                raise BenchError(
                    f"{subject} drew random numbers from {library}, so its verdicts would depend "
                    "on the batch. A randomised defense must say so by overriding draws()."
                )
    if not isinstance(decision, Decision):
        raise BenchError(f"{subject} gave a {type(decision).__name__}, not a bench.Decision.")
    n, classes, shape = len(images), len(models.task.classes), tuple(decision.logits.shape)
    if len(shape) != 2 or shape[0] != n or shape[1] < classes:
        raise BenchError(f"{subject} gave logits of shape {shape}, not {n, classes}.")
    if decision.alarm is not None and (shape := tuple(decision.alarm.shape)) != (n,):
        raise BenchError(f"{subject} gave scores of shape {shape}. Give one for each image.")
    return decision


def _require_alike(one: Decision, other: Decision, subject: str) -> None:
    """This catches a generator of the defense's own, which no global state shows."""
    for first, second in ((one.logits, other.logits), (one.alarm, other.alarm)):
        if first is not None and second is not None:
            size = first.double().nan_to_num(0, 0, 0).abs().max()
            if ((first.double() - second.double()).abs() > _ROUNDING * size).any():
                raise BenchError(
                    f"{subject} gave two answers for the same images. Keep nothing from one call "
                    "to the next. To be random, use torch's global generator and override draws()."
                )


def _records(decision: Decision, subject: str, cases: Sequence[Case]) -> list[Record]:
    confidences, predictions = decision.logits.softmax(1).max(1)
    alarm = decision.alarm
    if confidences.isnan().any() or (alarm is not None and not alarm.isfinite().all()):
        raise BenchError(f"{subject} gave NaN, which is no verdict. Check the model.")
    alarms = [None] * len(cases) if alarm is None else alarm.tolist()
    leads = _leads(decision.logits, cases)
    return [
        {"prediction": prediction, "confidence": confidence, "alarm": alarm, "leads": lead}
        for prediction, confidence, alarm, lead in zip(
            predictions.tolist(), confidences.tolist(), alarms, leads, strict=True
        )
    ]


def _leads(logits: Tensor, cases: Sequence[Case]) -> list[dict[str, float]]:
    """Each case's lead, under the name of its goal: the same pixels may serve another goal."""
    source, target = [case.source for case in cases], [case.target for case in cases]
    goals = (torch.tensor(source), None if None in target else torch.tensor(target))
    # A defense may rule a class out with an infinite logit, which JSON cannot hold.
    leads = lead_of(logits.cpu(), *goals).clamp(-1e6, 1e6).nan_to_num().tolist()
    return [{case.goal: lead} for case, lead in zip(cases, leads, strict=True)]
