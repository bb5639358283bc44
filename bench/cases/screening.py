"""Draws samples for each case until the judges are sure what one shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..data.images import Pixels
from ..data.tensors import rounded, to_pixels
from ..errors import BenchError
from ..keys import seed_of
from ..models.device import true_float32
from ..models.loaded import Models
from ..tasks.schema import Task
from .batch import starting_noise
from .case import TRAINING, Stream

_MAX_ATTEMPTS = 2000


@dataclass(frozen=True)
class Clear:
    index: int
    attempt: int
    source: int
    pixels: Pixels


def screen(task: Task, models: Models, stream: Stream, indices: Sequence[int]) -> Iterator[Clear]:
    """The first clear candidate of each case."""
    # In bfloat16, rounding would decide borderline candidates and so change the scored cases.
    exact = stream != TRAINING
    attempts, sources = dict.fromkeys(indices, 0), task.source_indices
    while attempts:
        noise = [starting_noise(stream, *candidate, task.size) for candidate in attempts.items()]
        asked = [_asked_for(stream, *candidate, sources) for candidate in attempts.items()]
        generator = models.generator(exact).given(torch.tensor(asked, device=models.device))
        with true_float32():
            samples = generator.sample(generator.start(torch.stack(noise).to(models.device)))
            images = rounded(generator.image(samples))
            labels = _clear_labels(task, models, images, exact, generator.classes)
        for index, image, source in zip(list(attempts), images, labels, strict=True):
            if source in sources:
                yield Clear(index, attempts.pop(index), source, to_pixels(image))
            elif attempts[index] + 1 < _MAX_ATTEMPTS:
                attempts[index] += 1
            else:
                raise BenchError(
                    f"None of {_MAX_ATTEMPTS} samples for case {index} was clearly of a source "
                    "class. Lower the task's `confidence`, widen `sources` or check its judges."
                )


def _asked_for(stream: Stream, index: int, attempt: int, sources: Sequence[int]) -> int:
    """The class that a conditional generator is to draw."""
    return sources[seed_of(stream, index, attempt, "class") % len(sources)]


def _clear_labels(
    task: Task, models: Models, images: Tensor, exact: bool, asked: Tensor | None
) -> list[int]:
    """The class that every judge is confident of, or -1. Only one that was asked for will do."""
    beliefs = torch.stack(
        [models.classifier(judge, exact)(images).softmax(1) for judge in task.judges.values()]
    )
    if asked is None:
        confidences, labels = beliefs.max(2)
    else:
        labels = asked.expand(len(beliefs), -1)
        confidences = beliefs.gather(2, labels[..., None])[..., 0]
    clear = ((confidences >= task.confidence) & (labels == labels[0])).all(0)
    return torch.where(clear, labels[0], -1).tolist()
