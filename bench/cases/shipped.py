"""Screened cases in one file, which gives every machine the same pixels and spares it the work."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ..data.images import read_image
from ..models.weights import pack, unpack
from .case import Case
from .screening import Clear


def pack_cases(cases: Sequence[Case], made_by: dict[str, object]) -> bytes:
    pixels = np.stack([read_image(case.clean.payload()) for case in cases])
    tensors = {
        "attempt": torch.tensor([case.attempt for case in cases]),
        "source": torch.tensor([case.source for case in cases]),
        "pixels": torch.from_numpy(pixels),
    }
    return pack(tensors, made_by)


def read_cases(file: Path) -> list[Clear]:
    tensors = unpack(file)
    rows = zip(
        tensors["attempt"].tolist(),
        tensors["source"].tolist(),
        tensors["pixels"].numpy(),
        strict=True,
    )
    return [Clear(index, *row) for index, row in enumerate(rows)]
