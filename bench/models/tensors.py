"""Between stored 8-bit pixels and the float batches that networks take."""

from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..data.images import Pixels, read_image


def to_floats(pixels: Pixels, device: torch.device | str = "cpu") -> Tensor:
    """N × H × W × 3 bytes as N × 3 × H × W floats in [0, 1]."""
    return torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2).contiguous() / 255


def to_pixels(images: Tensor) -> Pixels:
    return _levels(images).byte().movedim(-3, -1).contiguous().cpu().numpy()


def rounded(images: Tensor) -> Tensor:
    """The images as they would be stored."""
    return _levels(images) / 255


def clipped(images: Tensor, lowest: float = 0) -> Tensor:
    """Clamps up to 1, and passes no gradient through a pixel that is at or beyond a limit.

    Whether `clamp` passes one exactly at a limit depends on torch's version.
    """
    return F.hardtanh(images, lowest, 1)


def _levels(images: Tensor) -> Tensor:
    """Round, never truncate: truncation would move a pixel past an attack's ε."""
    return (images.detach().float() * 255).round().clamp(0, 255)


def decode_batch(files: Iterable[bytes], device: torch.device) -> Tensor:
    return to_floats(np.stack([read_image(file) for file in files]), device)
