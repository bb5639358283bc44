"""Each case's unattacked sampling path, kept where attacks leave it so that they share it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..interface.batch import Batch
from ..models.loaded import Models
from ..models.weights import pack, unpack
from ..store.entry import Entry
from ..store.shelf import Shelf


@dataclass(frozen=True)
class CleanPaths:
    models: Models
    place: Callable[[int, int], tuple[Shelf, str]]
    """From a number of steps taken and a case's number to the shelf and name of that sample."""

    def __call__(self, batch: Batch, down_to: int) -> Tensor:
        models = self.models
        generator = models.generator(exact=False).given(batch.source)
        steps, start = generator.path(down_to), generator.start(batch.noise)
        x, taken, flops = start, 0, 0
        for length in range(len(steps), 0, -1):
            if entries := self._stored(length, batch):
                x = torch.stack([unpack(e.payload())["x"] for e in entries]).to(models.device)
                taken, flops = length, entries[0].record["flops"]
                break
        # `cost` counts the whole path, so that it does not depend on which attack ran first.
        before = models.meter.flops
        models.meter.flops += flops * len(batch)
        for t in steps[taken:]:
            x = generator.advance(x, t, start)
        if taken < len(steps):
            record = {"flops": (models.meter.flops - before) // len(batch)}
            for case, sample in zip(batch.index, x.cpu(), strict=True):
                shelf, name = self.place(len(steps), case)
                shelf.put(name, record, pack({"x": sample}))
        return x

    def _stored(self, length: int, batch: Batch) -> list[Entry]:
        """Every case's sample after that many steps, or none if any is missing."""
        entries = []
        for shelf, name in (self.place(length, case) for case in batch.index):
            if not (entry := shelf.get(name)):
                return []
            entries.append(entry)
        return entries
