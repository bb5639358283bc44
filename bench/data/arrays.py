"""Images in a .npy, .npz or .pt file. Nothing that is read can run code."""

import pickle
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import BenchError, blaming, first_line
from .images import encode_png
from .labels import LabelRow, columns_of

# Float error may leave a pixel a hair outside [0, 1].
_TOLERANCE = 1e-3
# No usual normalisation reaches this, so floats that do are levels from 0 to 255.
_SURELY_LEVELS = 16


class _Contents(NamedTuple):
    images: NDArray[Any]
    """N × H × W × channels."""
    scale: int
    """What turns their values into levels."""
    columns: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ArrayImage:
    file: Path
    row: int

    def read_bytes(self) -> bytes:
        images, scale, _ = _read(self.file, self.file.stat().st_mtime_ns)
        levels = (images[self.row].astype(np.float32) * scale).round().clip(0, 255)
        return encode_png(np.broadcast_to(levels, (*levels.shape[:2], 3)).astype(np.uint8))

    def __str__(self) -> str:
        return f"in row {self.row} of {self.file}"


def read_rows(file: Path) -> Iterator[tuple[ArrayImage, LabelRow]]:
    images, _, columns = _read(file, file.stat().st_mtime_ns)
    for row in range(len(images)):
        cells = {name: str(values[row]) for name, values in columns.items()}
        yield ArrayImage(file, row), LabelRow(f"{file}, row {row}", cells)


# Two, since a set of images and its reference may be read in turn.
@lru_cache(maxsize=2)
def _read(file: Path, _state: int) -> _Contents:
    with blaming(str(file)):
        arrays = _arrays(file)
        stacks = [name for name, array in arrays.items() if array.ndim == 4 and array.size]
        if len(stacks) != 1:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
            raise BenchError(
                "It must hold one array of images, N × H × W × 3 or N × 3 × H × W, and it holds "
                f"{shapes or 'no array':.300}. Save the images and their labels alone."
            )
        images = _channels_last(arrays.pop(stacks[0]))
        return _Contents(images, _scale(images), _columns(arrays, len(images)))


def _arrays(file: Path) -> dict[str, NDArray[Any]]:
    try:
        if file.suffix.lower() in (".npy", ".npz"):
            loaded = np.load(file, mmap_mode="r", allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"arr_0": loaded}
            with loaded:
                return dict(loaded)
        return _tensors(file)
    except (
        *(ValueError, EOFError, RuntimeError, LookupError),
        *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error),
    ) as error:
        raise BenchError(
            f"It is damaged, or holds more than plain arrays ({first_line(error):.50}…). Save the "
            "images again, as one array of numbers."
        ) from error


def _tensors(file: Path) -> dict[str, NDArray[Any]]:
    import torch

    saved = torch.load(file, map_location="cpu", weights_only=True)
    if not isinstance(saved, dict):
        parts = saved if isinstance(saved, list | tuple) else [saved]
        saved = {f"arr_{at}": part for at, part in enumerate(parts)}
    return {
        str(name): (
            (part.float() if part.is_floating_point() else part).numpy(force=True)
            if isinstance(part, torch.Tensor)
            else np.asarray(part)
        )
        for name, part in saved.items()
    }


def _channels_last(images: NDArray[Any]) -> NDArray[Any]:
    axes = [axis for axis in (1, 3) if images.shape[axis] in (1, 3)]
    if len(axes) != 1:
        raise BenchError(
            f"The shape {images.shape} does not show which axis holds the channels. Save the "
            "images as N × H × W × 3 or N × 3 × H × W."
        )
    return np.moveaxis(images, axes[0], 3)


def _scale(images: NDArray[Any]) -> int:
    if images.dtype == np.uint8:
        return 1
    if images.dtype.kind not in "iuf":
        raise BenchError(f"Its images hold {images.dtype}, and not numbers.")
    low, high = float(images.min()), float(images.max())
    if low >= -_TOLERANCE and high <= 1 + _TOLERANCE:
        return 255
    if low >= 0 and _SURELY_LEVELS < high <= 255:
        return 1
    raise BenchError(
        f"Its values run from {low:.3g} to {high:.3g}, so their range is unclear. Undo any "
        "normalisation, and save them in [0, 1] or as uint8."
    )


def _columns(arrays: dict[str, NDArray[Any]], n: int) -> dict[str, NDArray[Any]]:
    """The labels, targets and cases. A lone array without a name is the labels."""
    if len(unnamed := [name for name in arrays if name.startswith("arr_")]) > 1:
        raise BenchError(f"{' and '.join(unnamed)} could each be labels or targets. Name them.")
    names = list(arrays)
    places = columns_of(["label" if name in unnamed else name for name in names])
    wanted = (each for each in ("label", "target", "case") if each in places)
    columns = {each: arrays[names[places[each]]] for each in wanted}
    for name, values in columns.items():
        if values.shape not in ((n,), (n, 1)):
            raise BenchError(f"It needs one {name} for each of {n} images, not {values.shape}.")
    return {name: values.ravel() for name, values in columns.items()}
