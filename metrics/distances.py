"""Distances from the clean image that need no weights."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from bench import Encode, Encoder

from .per_image import PerImage

_WINDOW = 11


class PixelDistance(Encoder, frozen=True):
    name: Literal["l2", "linf", "ssim"]

    def paired(self) -> bool:
        return True

    def load(self, device: torch.device) -> Encode:
        if self.name == "ssim":
            return ssim
        order = 2 if self.name == "l2" else torch.inf
        return lambda images, clean: (images - clean).flatten(1).norm(order, dim=1)


def ssim(images: Tensor, clean: Tensor) -> Tensor:
    """Wang et al.'s index on luma, under an 11×11 Gaussian window. Smaller images give NaN."""
    if min(images.shape[-2:]) < _WINDOW:
        return torch.full((len(images),), torch.nan)
    luma = images.new_tensor([0.299, 0.587, 0.114]).view(3, 1, 1)
    x, y = ((rgb * luma).sum(1, keepdim=True) for rgb in (images, clean))
    window = torch.signal.windows.gaussian(_WINDOW, std=1.5, device=images.device)
    window = window / window.sum()

    def local_mean(values: Tensor) -> Tensor:
        return F.conv2d(F.conv2d(values, window.view(1, 1, -1, 1)), window.view(1, 1, 1, -1))

    mean_x, mean_y = local_mean(x), local_mean(y)
    variances = local_mean(x * x + y * y) - mean_x**2 - mean_y**2
    covariance = local_mean(x * y) - mean_x * mean_y
    brightness = (2 * mean_x * mean_y + 0.01**2) / (mean_x**2 + mean_y**2 + 0.01**2)
    index: Tensor = brightness * (2 * covariance + 0.03**2) / (variances + 0.03**2)
    return index.mean((1, 2, 3))


class L2(PerImage):
    """The Euclidean distance from the clean image, for pixels in [0, 1]."""

    higher_is_better = False

    def encoder(self) -> PixelDistance:
        return PixelDistance(name="l2")


class Linf(PerImage):
    """The largest change to any pixel, for pixels in [0, 1]."""

    higher_is_better = False

    def encoder(self) -> PixelDistance:
        return PixelDistance(name="linf")


class Ssim(PerImage):
    """Structural similarity to the clean image."""

    number_format = ".3f"

    def encoder(self) -> PixelDistance:
        return PixelDistance(name="ssim")
