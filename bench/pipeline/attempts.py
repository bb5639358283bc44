"""Runs an attack on a batch and checks what comes back."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..cases.batch import Batch
from ..cases.case import Case
from ..data.images import Pixels
from ..data.tensors import to_pixels
from ..errors import BenchError
from ..models.context import Context
from ..models.loaded import Models
from ..models.meter import Meter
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
    """Every case's result. What goes wrong in a batch is retried in halves, to find the culprit."""
    unfinished = {case.index: case for case in cases}
    try:
        for finished in _run(attack, cases, context, models):
            del unfinished[finished.case.index]
            yield finished
        reason = "the attack returned no image for it"
    except (BenchError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    left = list(unfinished.values())
    if len(cases) == 1:
        yield from (Crashed(case, reason) for case in left)
        return
    for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
        yield from attempt(attack, half, context, models)


class _Account:
    """Shares work equally among the cases that it was done for."""

    def __init__(self, meter: Meter, cases: Batch) -> None:
        self._meter, self._attended = meter, set(cases.index)
        self._flops, self._seconds = (dict.fromkeys(cases.index, 0.0) for _ in range(2))
        self.resume()

    def resume(self) -> None:
        self._since = (self._meter.flops, time.perf_counter())

    def attend(self, cases: Batch) -> None:
        self._settle()
        self._attended = set(cases.index)

    def close(self, case: int) -> Record:
        self._settle()
        self._attended.discard(case)
        return {"flops": round(self._flops[case]), "seconds": round(self._seconds[case], 4)}

    def _settle(self) -> None:
        flops, seconds = self._meter.flops - self._since[0], time.perf_counter() - self._since[1]
        for case in self._attended:
            self._flops[case] += flops / len(self._attended)
            self._seconds[case] += seconds / len(self._attended)
        self.resume()


def _run(
    attack: Attack, cases: Sequence[Case], context: Context, models: Models
) -> Iterator[Finished]:
    batch = Batch.of(cases, models.device)
    if context.adaptive:
        context.adaptive.cases = batch
    running = {case.index: case for case in cases}
    account, hardware = _Account(models.meter, batch), models.hardware.record()
    with models.seeded(cases[0].seed_for("global")):
        for output in _outputs(attack, batch, replace(context, attend=account.attend)):
            spent, clean = account.close(output.case), batch.clean[batch.index.index(output.case)]
            pixels = _checked_pixels(clean if output.image is None else output.image, clean.shape)
            notes = {name: float(value) for name, value in output.notes.items()}
            if not all(map(math.isfinite, notes.values())):
                raise ValueError(f"a note is not finite: {notes}")
            record = spent | {"notes": notes, "forfeited": output.image is None} | hardware
            yield Finished(running.pop(output.case), pixels, record)
            account.resume()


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
