"""Tells from thumbnails which images were made from which, where only names or nothing say so."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .images import read_image

_SIDE = 8
_ROWS_AT_ONCE = 500
# Of unrelated images, half are nearer than the supposed original.
_MOST_NEARER = 0.1
# A twin is this many times nearer than the next nearest image.
_TWIN_RATIO = 3


def thumbnail(source: Path | bytes) -> str:
    return read_image(source, _SIDE).tobytes().hex()


def resemble(images: Sequence[str], originals: Sequence[str]) -> bool:
    """Whether each thumbnail is, on the whole, nearer the original at its place than the others."""
    distances = _squared_distances(_vectors(images), _vectors(originals))
    nearer = distances < distances.diagonal()[:, None]
    return bool(nearer.sum() <= _MOST_NEARER * len(images) * (len(originals) - 1))


def twins(images: Sequence[str], others: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the thumbnails that show the same picture. None is in two pairs."""
    ours, theirs, pairs = _vectors(images), _vectors(others), dict[int, int]()
    for start in range(0, len(ours) if len(theirs) > 1 else 0, _ROWS_AT_ONCE):
        distances = _squared_distances(ours[start : start + _ROWS_AT_ONCE], theirs)
        nearest, second = np.partition(distances, 1)[:, :2].T
        for row in np.flatnonzero(_TWIN_RATIO**2 * nearest <= second):
            pairs.setdefault(int(distances[row].argmin()), start + int(row))
    return [(image, other) for other, image in pairs.items()]


def _vectors(thumbnails: Sequence[str]) -> NDArray[np.float64]:
    return np.array([list(bytes.fromhex(each)) for each in thumbnails], float)


def _squared_distances(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.square(x).sum(1)[:, None] + np.square(y).sum(1) - 2 * x @ y.T)
