"""Puts stored images through a classifier and records what it says."""

from collections.abc import Sequence

import torch

from ..data.tensors import decode_batch
from ..errors import BenchError
from ..models.loaded import Models
from ..plugins.defense import Defended
from ..store.entry import Entry, Record


def decide(
    classifier: Defended, entries: Sequence[Entry], models: Models, label: str
) -> list[Record]:
    images = decode_batch((entry.payload() for entry in entries), models.device)
    with torch.no_grad():
        decision = classifier(images)
    confidences, predictions = decision.logits.softmax(1).max(1)
    alarm = decision.alarm
    if confidences.isnan().any() or (alarm is not None and not alarm.isfinite().all()):
        raise BenchError(f"Scoring with {label} gave NaN, which is no verdict. Check the model.")
    alarms = [None] * len(images) if alarm is None else alarm.tolist()
    return [
        {"prediction": prediction, "confidence": confidence, "alarm": alarm}
        for prediction, confidence, alarm in zip(
            predictions.tolist(), confidences.tolist(), alarms, strict=True
        )
    ]
