"""Runs an attack on a batch and checks what comes back."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..data.images import Pixels, encode_png
from ..errors import BenchError
from ..interface.attack import Attack, Output
from ..interface.batch import Batch
from ..interface.context import Context
from ..keys import bytes_digest
from ..models.device import keep_freed_memory
from ..models.guard import Guard, SpoiledError
from ..models.loaded import Models
from ..models.meter import Meter
from ..models.tensors import to_pixels
from ..progress import notify
from ..registry.blame import described, is_interruption
from ..store.entry import Record
from ..tasks.case import Case
from .memory import does_not_fit

# Float error may leave a pixel a hair outside [0, 1].
_RANGE_TOLERANCE = 1e-4
# An attack that refills its batch gets this many at once, so that few of its rounds run short.
_BATCHES_AT_ONCE = 8
# Each case in hand holds a lock file open.
_MOST_IN_HAND = 512


@dataclass(frozen=True)
class Finished:
    case: Case
    pixels: Pixels
    record: Record

    def png(self) -> bytes:
        return encode_png(self.pixels)


@dataclass(frozen=True)
class Crashed:
    case: Case
    reason: str


class Attacker:
    """Feeds cases to an attack, in smaller batches whenever the device runs out of memory."""

    def __init__(self, attack: Attack, context: Context, models: Models, refills: bool) -> None:
        self._attack, self._context, self._models = attack, context, models
        self._batches = _BATCHES_AT_ONCE if refills else 1
        self._done = self._running = 0
        self._guard, self._spoiled = Guard.of(attack), ""
        context.load_models()
        keep_freed_memory()

    @property
    def in_hand(self) -> int:
        """How many cases the attack is given at once."""
        return min(self._context.batch_size * self._batches, _MOST_IN_HAND)

    def results(
        self, cases: Sequence[Case], report: Callable[[float], None]
    ) -> Iterator[Finished | Crashed]:
        """`report` is told how many cases are done so far, in all calls."""

        def report_share(share: float) -> None:
            if done := self._done + self._running * share:
                report(done)

        unfinished = {case.index: case for case in cases}
        while not self._spoiled and (given := list(unfinished.values())[: self.in_hand]):
            self._running, context = len(given), replace(self._context, report=report_share)
            try:
                with suppress(torch.OutOfMemoryError):
                    for result in attempt(self._attack, given, context, self._models, self._guard):
                        del unfinished[result.case.index]
                        self._done, self._running = self._done + 1, self._running - 1
                        yield result
            except SpoiledError as error:
                # It would do the same to the later cases, so they are not tried.
                self._spoiled, self._running = str(error), 0
            if self._running:
                self._halve_the_batch()
            report_share(0)
        yield from (Crashed(case, self._spoiled) for case in unfinished.values())

    def _halve_the_batch(self) -> None:
        if not (size := min(self._context.batch_size, self._running) // 2):
            raise does_not_fit("One case")
        notify(f"Out of memory. Going on with {size} cases at a time.")
        self._context = replace(self._context, batch_size=size)
        torch.cuda.empty_cache()


def attempt(
    attack: Attack,
    cases: Sequence[Case],
    context: Context,
    models: Models,
    guard: Guard | None = None,
) -> Iterator[Finished | Crashed]:
    """Yields each case's result. A batch that crashes is retried in halves, to find the culprit."""
    unfinished, guard = {case.index: case for case in cases}, guard or Guard.of(attack)
    try:
        for finished in _run(attack, cases, context, models, guard):
            del unfinished[finished.case.index]
            yield finished
        reason = "the attack returned no image for it"
    except BaseException as error:
        if isinstance(error, BenchError | torch.OutOfMemoryError) or is_interruption(error):
            raise
        reason = described(error)
    left = list(unfinished.values())
    if len(cases) == 1:
        yield from (Crashed(case, reason) for case in left)
        return
    for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
        yield from attempt(attack, half, context, models, guard)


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
    attack: Attack, cases: Sequence[Case], context: Context, models: Models, guard: Guard
) -> Iterator[Finished]:
    batch = Batch.of(cases, models.device)
    running = {case.index: case for case in cases}
    account, hardware = _Account(models.meter, batch), models.hardware.record()

    def attend(current: Batch) -> None:
        account.attend(current)
        if context.adaptive:
            context.adaptive.cases = current

    def is_counted() -> bool:
        """An attack that takes a network and is charged nothing has found a way round the meter."""
        return meter.strays == strays and not (guard.lent and meter.flops == flops)

    meter, strays, flops = models.meter, models.meter.strays, models.meter.flops
    attend(batch)
    with models.seeded(cases[0].seed_for("global")), models.guarded(guard):
        for output in _outputs(attack, batch, replace(context, attend=attend), guard):
            spent, clean = account.close(output.case), batch.clean[batch.index.index(output.case)]
            pixels = _checked_pixels(clean if output.image is None else output.image, clean.shape)
            notes = {name: float(value) for name, value in output.notes.items()}
            if not all(map(math.isfinite, notes.values())):
                raise ValueError(f"a note is not finite: {notes}")
            record = spent | {"notes": notes, "forfeited": output.image is None} | hardware
            if not is_counted():
                record["flops"] = None
            record["effort"] = "margin" if context.efforts == {"margin"} else "budget"
            if context.adaptive:
                record["trace"] = context.adaptive.take_trace(output.case)
            record["pixels"] = bytes_digest(pixels.tobytes())
            yield Finished(running.pop(output.case), pixels, record)
            account.resume()


def _outputs(attack: Attack, batch: Batch, context: Context, guard: Guard) -> Iterator[Output]:
    """An output waits while a shared network is changed, since the attack may yet undo that."""
    result, waiting = attack.generate(batch, context), list[Output]()
    if isinstance(result, Tensor):
        if result.ndim != 4 or len(result) != len(batch):
            raise ValueError(f"the images have shape {tuple(result.shape)} for {len(batch)} cases")
        result, waiting = (), list(map(Output, batch.index, result))
    for output in result if isinstance(result, Iterable) else [result]:
        if not isinstance(output, Output):
            raise TypeError(f"it gave a {type(output).__name__}, not a tensor or a bench.Output")
        if waiting or guard.harm():
            image = None if output.image is None else output.image.detach().clone()
            waiting.append(replace(output, image=image))
        else:
            yield output
    guard.require_no_harm("The attack")
    yield from waiting


def _checked_pixels(image: Tensor, shape: torch.Size) -> Pixels:
    if image.shape != shape:
        raise ValueError(f"the image has shape {tuple(image.shape)}, not {tuple(shape)}")
    if not image.isfinite().all():
        raise ValueError("the image holds NaN or infinity")
    low, high = map(float, image.detach().aminmax())
    if low < -_RANGE_TOLERANCE or high > 1 + _RANGE_TOLERANCE:
        raise ValueError(f"the image ranges from {low:.3g} to {high:.3g}, outside [0, 1]")
    return to_pixels(image)
