"""Each case's unattacked sampling path, kept where attacks leave it so that they share it."""

from collections.abc import Callable, Mapping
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
    shelf: Callable[[int], Shelf]
    """Gives the shelf for samples that have taken a number of steps."""
    names: Mapping[int, str]
    """Maps a case's number to the name of its entry on those shelves."""

    def __call__(self, batch: Batch, down_to: int) -> Tensor:
        models = self.models
        generator = models.generator(exact=False).given(batch.source)
        steps = [t for t in generator.timesteps if t > down_to]
        x, taken, flops = generator.start(batch.noise), 0, 0
        names = [self.names[index] for index in batch.index]
        for length in range(len(steps), 0, -1):
            if entries := self._stored(length, names):
                x = torch.stack([unpack(e.payload())["x"] for e in entries]).to(models.device)
                taken, flops = length, entries[0].record["flops"]
                break
        # `cost` counts the whole path, so that it does not depend on which attack ran first.
        before = models.meter.flops
        models.meter.flops += flops * len(batch)
        for t in steps[taken:]:
            x = generator.denoise(x, t)
        if taken < len(steps):
            record = {"flops": (models.meter.flops - before) // len(batch)}
            shelf = self.shelf(len(steps))
            for name, sample in zip(names, x.cpu(), strict=True):
                shelf.put(name, record, pack({"x": sample}))
        return x

    def _stored(self, length: int, names: list[str]) -> list[Entry]:
        shelf, entries = self.shelf(length), []
        for name in names:
            if not (entry := shelf.get(name)):
                return []
            entries.append(entry)
        return entries
