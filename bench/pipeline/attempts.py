"""Runs an attack on a batch and checks what comes back."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..cases.batch import Batch
from ..cases.case import Case
from ..data.images import Pixels
from ..data.tensors import to_pixels
from ..errors import BenchError
from ..models.context import Context
from ..models.loaded import Models
from ..plugins.attack import Attack, Output
from ..store.entry import Record

# Float error may leave a pixel a hair outside [0, 1].
_RANGE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Finished:
    case: Case
    pixels: Pixels
    record: Record


@dataclass(frozen=True)
class Crashed:
    case: Case
    reason: str


def attempt(
    attack: Attack, cases: Sequence[Case], context: Context, models: Models
) -> Iterator[Finished | Crashed]:
    """Every case's result. What goes wrong in a batch is retried alone, to find the culprit."""
    unfinished = {case.index: case for case in cases}
    try:
        for finished in _run(attack, cases, context, models):
            del unfinished[finished.case.index]
            yield finished
        reason = "the attack returned no image for it"
    except BenchError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    for case in unfinished.values():
        if len(cases) == 1:
            yield Crashed(case, reason)
        else:
            yield from attempt(attack, [case], context, models)


def _run(
    attack: Attack, cases: Sequence[Case], context: Context, models: Models
) -> Iterator[Finished]:
    batch = Batch.of(cases, models.device)
    if context.adaptive:
        context.adaptive.cases = batch
    running = {case.index: case for case in cases}
    meter, hardware = models.meter, models.hardware.record()
    flops = seconds = 0.0
    with models.seeded(cases[0].seed_for("global")):
        flops_before, time_before = meter.flops, time.perf_counter()
        for output in _outputs(attack, batch, context):
            clean = batch.clean[batch.index.index(output.case)]
            pixels = _checked_pixels(clean if output.image is None else output.image, clean.shape)
            # The work since the last output went equally to the cases that were still running.
            flops += (meter.flops - flops_before) / len(running)
            seconds += (time.perf_counter() - time_before) / len(running)
            notes = {name: float(value) for name, value in output.notes.items()}
            if not all(map(math.isfinite, notes.values())):
                raise ValueError(f"a note is not finite: {notes}")
            record = {
                "flops": round(flops),
                "seconds": round(seconds, 4),
                "notes": notes,
                "forfeited": output.image is None,
            }
            yield Finished(running.pop(output.case), pixels, record | hardware)
            flops_before, time_before = meter.flops, time.perf_counter()


def _outputs(attack: Attack, batch: Batch, context: Context) -> Iterator[Output]:
    result = attack.generate(batch, context)
    if not isinstance(result, Tensor):
        yield from result
    elif result.ndim != 4 or len(result) != len(batch):
        raise ValueError(f"the images have shape {tuple(result.shape)} for {len(batch)} cases")
    else:
        yield from map(Output, batch.index, result)


def _checked_pixels(image: Tensor, shape: torch.Size) -> Pixels:
    if image.shape != shape:
        raise ValueError(f"the image has shape {tuple(image.shape)}, not {tuple(shape)}")
    if not image.isfinite().all():
        raise ValueError("the image holds NaN or infinity")
    low, high = map(float, image.detach().aminmax())
    if low < -_RANGE_TOLERANCE or high > 1 + _RANGE_TOLERANCE:
        raise ValueError(f"the image ranges from {low:.3g} to {high:.3g}, outside [0, 1]")
    return to_pixels(image)
