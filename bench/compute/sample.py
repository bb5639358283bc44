"""Draws samples for each case until the screeners are sure what one shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..data.images import encode_png, read_image
from ..errors import BenchError
from ..interface.batch import starting_noise
from ..keys import seed_of
from ..models.device import true_float32
from ..models.loaded import Models
from ..models.tensors import rounded, to_pixels
from ..models.weights import pack, unpack
from ..store.entry import Entry, Record
from ..tasks.case import TRAINING, Case, Stream
from ..tasks.schema import Task

_MAX_ATTEMPTS = 2000


@dataclass(frozen=True)
class Sample:
    """The first candidate for a case whose class was clear."""

    index: int
    attempt: int
    source: int
    png: bytes
    lead_in: tuple[Record, bytes] | None
    """The cache entry for its sample at the end of the lead-in, so that no attack repeats that."""


def screen(task: Task, models: Models, stream: Stream, indices: Sequence[int]) -> Iterator[Sample]:
    # In bfloat16, rounding would decide borderline candidates and so change the scored cases.
    exact = stream != TRAINING
    attempts, sources = dict.fromkeys(indices, 0), task.source_indices
    while attempts:
        noise = [starting_noise(stream, *candidate, task.size) for candidate in attempts.items()]
        asked = [_asked_for(task, stream, *candidate) for candidate in attempts.items()]
        generator = models.generator(exact).given(torch.tensor(asked, device=models.device))
        with true_float32():
            start, before = (
                generator.start(torch.stack(noise).to(models.device)),
                models.meter.flops,
            )
            settled = generator.sample(start, generator.ddim_from)
            flops = (models.meter.flops - before) // len(settled)
            images = rounded(generator.image(generator.plain(generator.ddim_from).sample(settled)))
            labels = _clear_labels(task, models, images, exact, generator.classes)
        for index, image, source, x in zip(list(attempts), images, labels, settled, strict=True):
            if source in sources:
                lead_in = _lead_in(x, flops) if generator.lead_in else None
                png = encode_png(to_pixels(image))
                yield Sample(index, attempts.pop(index), source, png, lead_in)
            elif attempts[index] + 1 < _MAX_ATTEMPTS:
                attempts[index] += 1
            else:
                raise BenchError(
                    f"None of {_MAX_ATTEMPTS} samples for case {index} was clearly of a source "
                    "class. Lower the task's `confidence`, widen `sources` or check its screeners."
                )


def pack_cases(
    cases: Sequence[Case], lead_ins: Sequence[Entry | None], made_by: dict[str, object]
) -> bytes:
    """Puts cases in one file, which gives every machine the same pixels and spares it the work."""
    pixels = np.stack([read_image(case.clean.payload()) for case in cases])
    tensors = {
        "attempt": torch.tensor([case.origin.attempt for case in cases]),
        "source": torch.tensor([case.source for case in cases]),
        "pixels": torch.from_numpy(pixels),
    }
    if len(stored := list(filter(None, lead_ins))) == len(cases):
        tensors["lead_in"] = torch.stack([unpack(entry.payload())["x"] for entry in stored])
        tensors["lead_in_flops"] = torch.tensor(stored[0].record["flops"])
    return pack(tensors, made_by)


def read_cases(file: Path | None) -> list[Sample]:
    if file is None:
        return []
    tensors = unpack(file)
    attempts, sources = tensors["attempt"].tolist(), tensors["source"].tolist()
    lead_ins = {
        index: _lead_in(x, int(tensors["lead_in_flops"]))
        for index, x in enumerate(tensors.get("lead_in", ()))
    }
    return [
        Sample(index, attempts[index], sources[index], encode_png(pixels), lead_ins.get(index))
        for index, pixels in enumerate(tensors["pixels"].numpy())
    ]


def _lead_in(x: Tensor, flops: int) -> tuple[Record, bytes]:
    return {"flops": flops}, pack({"x": x})


def _asked_for(task: Task, stream: Stream, index: int, attempt: int) -> int:
    """The class that a conditional or guided generator is to draw."""
    sources = task.source_indices
    if task.generator and task.generator.guide:
        # The classes take turns, or else those that are hard to draw would be rare.
        return sources[index % len(sources)]
    return sources[seed_of(stream, index, attempt, "class") % len(sources)]


def _clear_labels(
    task: Task, models: Models, images: Tensor, exact: bool, asked: Tensor | None
) -> list[int]:
    """The class that every screener is confident of, or -1. Only one that was asked for will do."""
    beliefs = torch.stack(
        [models.classifier(model, exact)(images).softmax(1) for model in task.screened_by]
    )
    if asked is None:
        confidences, labels = beliefs.max(2)
    else:
        labels = asked.expand(len(beliefs), -1)
        confidences = beliefs.gather(2, labels[..., None])[..., 0]
    clear = ((confidences >= task.confidence) & (labels == labels[0])).all(0)
    return torch.where(clear, labels[0], -1).tolist()
