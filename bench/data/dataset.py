"""Labelled images to train on, from a Parquet file with Hugging Face's image columns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import torch
from torch import Tensor

from ..errors import BenchError
from ..keys import file_digest
from ..tasks.schema import Task
from .images import Pixels, read_image
from .tensors import to_floats


@dataclass(frozen=True)
class Dataset:
    pixels: Pixels
    labels: Tensor
    origin: dict[str, object]
    """The file's name and hash, for the note that trained weights carry."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> "Dataset":
        return Dataset(self.pixels[rows], self.labels[rows], self.origin)

    def batch(self, rows: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        return to_floats(self.pixels[rows.numpy()], device), self.labels[rows].to(device)


def read_split(
    data: Path, test: Path | None, holdout: float, task: Task
) -> tuple[Dataset, Dataset]:
    """Rows to train on, and the last share of rows to test on, from `test` if it is given."""
    fitted = read_dataset(data, task)
    source = read_dataset(test, task) if test else fitted
    first_tested = len(source) - max(1, round(holdout * len(source)))
    if source.origin["sha256"] == fitted.origin["sha256"]:
        fitted = fitted[:first_tested]
    if absent := set(range(len(task.classes))) - set(fitted.labels.tolist()):
        raise BenchError(
            f"The rows to train on hold no image of {task.classes[min(absent)]!r}. Add some, or "
            "shuffle the rows if they are sorted by class."
        )
    return fitted, source[first_tested:]


def read_dataset(path: Path, task: Task) -> Dataset:
    try:
        table = pyarrow.parquet.read_table(path)
    except (OSError, pyarrow.ArrowException) as error:
        raise BenchError(f"Cannot read {path} as Parquet: {error}") from error
    image_column = next((name for name in ("img", "image") if name in table.column_names), None)
    if image_column is None or "label" not in table.column_names or not len(table):
        raise BenchError(
            f"{path} needs rows with an `img` or `image` column and a `label` column. "
            f"It has {len(table)} rows of {', '.join(table.column_names)}."
        )
    labels = table["label"].to_pylist()
    pixels = np.empty((len(table), task.size, task.size, 3), np.uint8)
    for row, image in enumerate(table[image_column].to_pylist()):
        where = f"in row {row} of {path}"
        if labels[row] not in range(len(task.classes)):
            raise BenchError(
                f"The label {labels[row]!r} {where} is not a class index of {task.name} "
                f"(0 to {len(task.classes) - 1})."
            )
        file = image.get("bytes") if isinstance(image, dict) else image
        pixels[row] = read_image(file if isinstance(file, bytes) else b"", task.size, where)
    origin: dict[str, object] = {"file": path.name, "sha256": file_digest(path), "rows": len(table)}
    return Dataset(pixels, torch.tensor(labels, dtype=torch.long), origin)
