"""Puts a victim behind its defenses, and records what a classifier says of stored images."""

from collections.abc import Mapping, Sequence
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
from ..models.loaded import Models
from ..models.tensors import decode_batch
from ..store.entry import Entry, Record
from ..tasks.case import Case
from ..tasks.networks import Network
from .load import trained_tensors


def defend(
    victim: Network,
    defenses: Sequence[tuple[Defense, Path | Entry | None]],
    calibrations: Mapping[int, tuple[float, float]],
    models: Models,
    for_attack: bool = False,
) -> Defended:
    """The victim behind defenses, each given with its trained weights.

    `calibrations` maps a detector's position to its threshold and its alarm's unit. `for_attack`
    asks for the version that passes gradients.
    """
    exact = not for_attack
    network = models.classifier(victim, exact)
    classifier: Defended = lambda images: Decision(network(images))  # noqa: E731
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
        with models.seeded(0):
            classifier = wrap(classifier, context)
    return classifier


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
    classifier: Defended,
    label: str,
    batched: bool,
    batch: Sequence[tuple[Case, Entry]],
    models: Models,
) -> list[Record]:
    """Each image's `prediction`, `confidence`, `alarm` and `leads`."""
    if not batched and len(batch) > 1:
        return [decide(classifier, label, batched, [image], models)[0] for image in batch]
    images = decode_batch((entry.payload() for _, entry in batch), models.device)
    seeds = [case.seed_for("defense") for case, _ in batch]
    with models.seeded(seeds[0], seeds if batched else ()), torch.no_grad(), true_float32():
        state = torch.get_rng_state()
        decision = classifier(images)
        if batched and not torch.equal(state, torch.get_rng_state()):
            raise BenchError(
                f"Scoring with {label} drew random numbers, so its verdicts would depend "
                "on the batch. A randomised defense must say so by overriding draws()."
            )
    confidences, predictions = decision.logits.softmax(1).max(1)
    alarm = decision.alarm
    if confidences.isnan().any() or (alarm is not None and not alarm.isfinite().all()):
        raise BenchError(f"Scoring with {label} gave NaN, which is no verdict. Check the model.")
    alarms = [None] * len(images) if alarm is None else alarm.tolist()
    leads = _leads(decision.logits, [case for case, _ in batch])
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
