"""Batches for several epochs, seeded so that a resumed run draws what an unbroken one would."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..keys import seed_of
from ..progress import tracked
from .dataset import Dataset


def shuffled_steps(
    title: str, data: Dataset, size: int, epochs: int, done: int, device: torch.device
) -> Iterator[tuple[int, float, Tensor, Tensor]]:
    """Each step's number, the share of all steps before it, its images and its labels."""
    per_epoch = max(len(data) // size, 1)
    for step in tracked(title, range(done, epochs * per_epoch)):
        epoch, position = divmod(step, per_epoch)
        order = torch.randperm(len(data), generator=torch.Generator().manual_seed(epoch))
        torch.manual_seed(seed_of(step))
        yield step, step / (epochs * per_epoch), *data.batch(order.split(size)[position], device)
