"""Attributes given by example: each maps images in [0, 1] to the look that it stands for."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor
from torchvision.transforms.functional import gaussian_blur, rgb_to_grayscale


def _tinted(images: Tensor, *gains: float) -> Tensor:
    return images * images.new_tensor(gains).view(3, 1, 1)


def _away_from(images: Tensor, reference: Tensor, amount: float) -> Tensor:
    return images + amount * (images - reference)


def _blur_width(images: Tensor) -> int:
    """Five pixels at 32 px, and the same share of a larger image."""
    return 2 * max(images.shape[-1] // 16, 1) + 1


def _blurred(images: Tensor) -> Tensor:
    width = _blur_width(images)
    blurred: Tensor = gaussian_blur(images, width, width / 5)
    return blurred


def _motion_blurred(images: Tensor) -> Tensor:
    width = _blur_width(images)
    return F.avg_pool2d(images, (1, width), 1, (0, width // 2), count_include_pad=False)


TRANSFORMS: dict[str, Callable[[Tensor], Tensor]] = {
    "sunny": lambda images: _tinted(images, 1.2, 1.1, 0.9),
    "dusk": lambda images: _tinted(images, 0.7, 0.7, 0.9),
    "fog": lambda images: 0.7 * images + 0.3 * 0.8,
    "vivid": lambda images: _away_from(images, rgb_to_grayscale(images), 0.6),
    "contrast": lambda images: _away_from(images, images.mean((1, 2, 3), keepdim=True), 0.4),
    "sharp": lambda images: _away_from(images, _blurred(images), 1.0),
    "defocus": _blurred,
    "motion": _motion_blurred,
}
