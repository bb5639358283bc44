"""Computes an attack's missing images, and stores each as it finishes."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import torch

from ..cases.case import Case
from ..data.images import encode_png
from ..errors import BenchError
from ..keys import bytes_digest
from ..models.context import Context
from ..models.device import keep_freed_memory
from ..models.loaded import Models
from ..output.progress import notify, progress
from ..plugins.attack import Attack
from ..store.shelf import Shelf
from .attempts import Crashed, Finished, attempt

# An attack that refills its batch gets this many at once, so that few of its rounds run short.
_BATCHES_AT_ONCE = 8
# Each case in hand holds a lock file open.
_MOST_IN_HAND = 512


class Generation:
    def __init__(
        self, attack: Attack, context: Context, models: Models, shelf: Shelf, refills: bool
    ) -> None:
        self._attack, self._models, self._shelf = attack, models, shelf
        self._context = replace(context, report=self._report_share)
        self._batches = _BATCHES_AT_ONCE if refills else 1
        self._report: Callable[[float], None] = lambda done: None
        self._running = 0
        self.generated = 0
        self.errors: dict[int, str] = {}

    def run(self, label: str, cases: Sequence[Case]) -> None:
        by_id = {case.id: case for case in cases}
        self._context.load_models()
        keep_freed_memory()
        with progress(f"{label} on {len(cases)} cases", len(cases)) as self._report:
            self._shelf.share_out(
                list(by_id), self._in_hand, lambda ids: self._finish([by_id[id_] for id_ in ids])
            )

    @property
    def _in_hand(self) -> int:
        return min(self._context.batch_size * self._batches, _MOST_IN_HAND)

    def _finish(self, cases: list[Case]) -> None:
        unfinished = {case.index: case for case in cases}
        stored: list[Future[None]] = []
        with ThreadPoolExecutor(1) as writer:
            while given := list(unfinished.values())[: self._in_hand]:
                self._running, starved = len(given), False
                try:
                    for result in attempt(self._attack, given, self._context, self._models):
                        del unfinished[result.case.index]
                        self._running -= 1
                        if isinstance(result, Crashed):
                            self.errors[result.case.index] = result.reason
                            continue
                        stored.append(writer.submit(self._store, result))
                        self.generated += 1
                        # Writing beside the attack gains nothing on the cores that it is using.
                        if self._models.device.type == "cpu":
                            stored[-1].result()
                except torch.OutOfMemoryError:
                    starved = True
                if starved:  # Outside the handler, whose traceback holds the memory.
                    self._halve()
                self._report_share(0)
        for write in stored:
            write.result()

    def _store(self, result: Finished) -> None:
        record = result.record | {"pixels": bytes_digest(result.pixels.tobytes())}
        self._shelf.put(result.case.id, record, encode_png(result.pixels))

    def _halve(self) -> None:
        if not (size := min(self._context.batch_size, self._running) // 2):
            raise BenchError(
                f"One case does not fit in the memory of {self._models.device}. Finished work is "
                "kept. Free the device, or use a larger one."
            )
        notify(f"Out of memory. Going on with {size} cases at a time.")
        self._context = replace(self._context, batch_size=size)
        torch.cuda.empty_cache()

    def _report_share(self, share: float) -> None:
        if done := self.generated + len(self.errors) + self._running * share:
            self._report(done)
