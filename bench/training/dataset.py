"""Labelled images to train on, decoded once, and their batches."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..data.images import Pixels
from ..data.listing import content_of, read_listing
from ..errors import BenchError
from ..keys import seed_of
from ..models.tensors import to_floats
from ..progress import tracked
from ..store.store import Store
from ..tasks.schema import Task


@dataclass(frozen=True)
class Dataset:
    pixels: Pixels
    labels: Tensor
    origin: dict[str, object]
    """The data's name and hash, for the note that trained weights carry."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> "Dataset":
        return Dataset(self.pixels[rows], self.labels[rows], self.origin)

    def require_every_class(self, classes: Sequence[str]) -> None:
        if absent := set(range(len(classes))) - set(self.labels.tolist()):
            raise BenchError(
                f"The rows to train on hold no image of {classes[min(absent)]!r}. Add some, or "
                "shuffle the rows if they are sorted by class."
            )

    def batch(self, rows: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        return to_floats(self.pixels[rows.numpy()], device), self.labels[rows].to(device)


def read_split(
    data: Path, test: Path | None, holdout: float, task: Task, store: Store
) -> tuple[Dataset, Dataset]:
    """Rows to train on, and the last share of rows to test on, from `test` if it is given."""
    fitted = read_dataset(data, task, store)
    source = read_dataset(test, task, store) if test else fitted
    first_tested = len(source) - max(1, round(holdout * len(source)))
    if source.origin["sha256"] == fitted.origin["sha256"]:
        fitted = fitted[:first_tested]
    return fitted, source[first_tested:]


def read_dataset(
    path: Path, task: Task, store: Store, first: int | None = None, shuffled: bool = False
) -> Dataset:
    images = read_listing(path, task.classes).images
    origin = {"file": path.name, "sha256": content_of(path, store), "rows": len(images)}
    # A folder lists one class after another.
    if shuffled or isinstance(images[0].file, Path):
        images = [images[row] for row in np.random.default_rng(0).permutation(len(images))]
    images = images[:first]
    labels = torch.tensor([image.required_label for image in images])
    # On disk, since 30,000 faces at 256 px are 6 GB.
    with tempfile.TemporaryFile() as file:
        pixels = np.memmap(file, np.uint8, shape=(len(images), task.size, task.size, 3))
    for row, image in enumerate(tracked(f"Reading {path}", images)):
        pixels[row] = image.pixels(task.size)
    return Dataset(np.asarray(pixels), labels, origin)


def shuffled_steps(
    title: str, data: Dataset, size: int, epochs: int, done: int, device: torch.device
) -> Iterator[tuple[int, float, Tensor, Tensor]]:
    """Yields each step's number, the share of all steps before it, its images and its labels.

    Steps are seeded, so that a resumed run draws what an unbroken one would.
    """
    per_epoch = max(len(data) // size, 1)
    for step in tracked(title, range(done, epochs * per_epoch)):
        epoch, position = divmod(step, per_epoch)
        order = torch.randperm(len(data), generator=torch.Generator().manual_seed(epoch))
        torch.manual_seed(seed_of(step))
        yield step, step / (epochs * per_epoch), *data.batch(order.split(size)[position], device)
