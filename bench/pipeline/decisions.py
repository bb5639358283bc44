"""Puts stored images through a classifier and records what it says."""

from collections.abc import Sequence

import torch

from ..cases.case import Case
from ..data.tensors import decode_batch
from ..errors import BenchError
from ..models.device import true_float32
from ..models.loaded import Models
from ..store.entry import Entry, Record
from .verdicts import Scorer


def decide(scorer: Scorer, batch: Sequence[tuple[Case, Entry]], models: Models) -> list[Record]:
    if not scorer.batched and len(batch) > 1:
        return [decide(scorer, [image], models)[0] for image in batch]
    classifier = scorer.classifier
    images = decode_batch((entry.payload() for _, entry in batch), models.device)
    seeds = [case.seed_for("defense") for case, _ in batch]
    with models.seeded(seeds[0], seeds if scorer.batched else ()), torch.no_grad(), true_float32():
        state = torch.get_rng_state()
        decision = classifier(images)
        if scorer.batched and not torch.equal(state, torch.get_rng_state()):
            raise BenchError(
                f"Scoring with {scorer.label} drew random numbers, so its verdicts would depend "
                "on the batch. A randomised defense must say so by overriding draws()."
            )
    confidences, predictions = decision.logits.softmax(1).max(1)
    alarm = decision.alarm
    if confidences.isnan().any() or (alarm is not None and not alarm.isfinite().all()):
        raise BenchError(
            f"Scoring with {scorer.label} gave NaN, which is no verdict. Check the model."
        )
    alarms = [None] * len(images) if alarm is None else alarm.tolist()
    return [
        {"prediction": prediction, "confidence": confidence, "alarm": alarm}
        for prediction, confidence, alarm in zip(
            predictions.tolist(), confidences.tolist(), alarms, strict=True
        )
    ]
