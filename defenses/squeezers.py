"""The three squeezers of Xu, Evans and Qi, each an input transform in its own right."""

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bench import Context, Transform, to_floats, to_pixels


class BitDepth(Transform):
    """Keeps fewer bits of each colour."""

    bits: int = Field(5, ge=1, le=8)
    """How many."""

    def transform(self, images: Tensor, context: Context) -> Tensor:
        levels: int = 2**self.bits - 1
        return (images * levels).round() / levels


class Median(Transform):
    """Replaces each pixel with the median of its neighbourhood."""

    window: int = Field(2, ge=2, le=7)
    """The neighbourhood's side. An even one takes the upper middle value, as SciPy does."""

    def transform(self, images: Tensor, context: Context) -> Tensor:
        before, after = self.window // 2, (self.window - 1) // 2
        for axis in (2, 3):
            # SciPy's `reflect` repeats the edge pixel, and torch's does not.
            mirrored = np.pad(np.arange(images.shape[axis]), (before, after), mode="symmetric")
            images = images.index_select(axis, torch.from_numpy(mirrored).to(images.device))
        neighbours = images.unfold(2, self.window, 1).unfold(3, self.window, 1).flatten(-2)
        return neighbours.sort().values[..., self.window**2 // 2]

    def approximate(self, images: Tensor, context: Context) -> Tensor:
        return self.transform(images, context)


class NonLocalMeans(Transform):
    """Averages each pixel with others whose surroundings look alike."""

    search: int = Field(11, ge=3, le=51)
    """The side of the window that is searched."""
    patch: int = Field(3, ge=1, le=21)
    """The side of the patches that are compared."""
    strength: float = Field(4.0, gt=0)
    """OpenCV's h, for brightness and colour alike."""

    def transform(self, images: Tensor, context: Context) -> Tensor:
        # As in the original, OpenCV is given RGB where it expects BGR.
        settings = (self.strength, self.strength, self.patch, self.search)
        denoised = [cv2.fastNlMeansDenoisingColored(p, None, *settings) for p in to_pixels(images)]
        return to_floats(np.array(denoised, np.uint8), images.device)
