"""The changes that a judge is fitted on: some keep an image's class, and some destroy it.

Each takes a batch of one image and draws from torch's global generator. Sizes are shares of the
image's side, so they suit any task.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Change = Callable[[Tensor], Tensor]


def _between(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def _enlarged(small: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(small, like.shape[-2:], mode="bicubic")


def _shrunk(image: Tensor, side: int) -> Tensor:
    return _enlarged(F.interpolate(image, side, mode="bilinear", antialias=True), image)


def _smooth_noise(like: Tensor, channels: int, side: int) -> Tensor:
    return _enlarged(torch.randn(1, channels, side, side), like)


def _warped(image: Tensor, cells: int, distance: float) -> Tensor:
    still = F.affine_grid(torch.eye(2, 3)[None], list(image.shape), align_corners=False)
    flow = distance * _smooth_noise(image, 2, cells).permute(0, 2, 3, 1)
    return F.grid_sample(image, still + flow, padding_mode="reflection", align_corners=False)


def _painted_over(image: Tensor, radius: float, offset: float) -> Tensor:
    """Hides a rounded shape under a flat, cloudy or noisy paint."""
    axis = torch.linspace(-1, 1, image.shape[-1])
    down, across = ((axis - _between(-offset, offset)).abs() for _ in range(2))
    power = _between(2, 8)
    inside = down[:, None] ** power + across**power < radius**power
    colours = (torch.rand(1, 3, 1, 1), torch.rand(1, 1, 1, 1), _shrunk(image, 1), _shrunk(image, 2))
    paint = colours[torch.randint(4, ())]
    grain = round(image.shape[-1] ** _between(0.3, 1))
    texture = max(_between(-0.25, 0.25), 0) * _smooth_noise(image, 3, grain)
    return torch.where(inside, paint + texture, image)


def speckled(image: Tensor) -> Tensor:
    """Moves each pixel up or down by 2 to 12 levels, in grains that grow with a large image."""
    side = image.shape[-1]
    noise = _smooth_noise(image, 3, round(side / max(_between(0, max(3, side / 25)), 1)))
    return image + _between(2, 12) / 255 * noise.sign()


def recoloured(image: Tensor) -> Tensor:
    grey = image.mean(1, keepdim=True)
    image = torch.lerp(grey, image, _between(-0.3, 1.5))
    image = torch.lerp(grey.mean(), image, _between(0.6, 1.3))
    return image * (1 + 0.12 * _smooth_noise(image, 3, 2))


def softened(image: Tensor) -> Tensor:
    return _shrunk(image, round(image.shape[-1] * _between(0.6, 0.9)))


def nudged(image: Tensor) -> Tensor:
    return _warped(image, 4, 0.04)


def spotted(image: Tensor) -> Tensor:
    return _painted_over(image, _between(0.1, 0.25), 0.9)


def shrunk_away(image: Tensor) -> Tensor:
    return _shrunk(image, round(_between(1, 6)))


def melted(image: Tensor) -> Tensor:
    return _warped(image, round(_between(6, 14)), _between(0.25, 0.6))


def dephased(image: Tensor) -> Tensor:
    """Keeps the colours and the spectrum, and gives every frequency a random phase."""
    mean, phases = image.mean((2, 3), keepdim=True), torch.fft.rfft2(torch.randn_like(image[:, :1]))
    turned = torch.fft.rfft2(image - mean) * phases.sgn()
    scrambled: Tensor = torch.fft.irfft2(turned, image.shape[-2:])
    return mean + scrambled


def sliced(image: Tensor) -> Tensor:
    """Cuts the image into strips and slides each by its own amount, across and then down."""
    for _ in range(2):
        strips = image.tensor_split(round(_between(4, 14)), dim=2)
        slid = [strip.roll(round(_between(0, image.shape[-1])), 3) for strip in strips]
        image = torch.cat(slid, dim=2).mT
    return image


def erased(image: Tensor) -> Tensor:
    return _painted_over(image, _between(0.75, 1.05), 0.05)


HARMLESS: tuple[Change, ...] = (torch.clone, torch.clone, recoloured, softened, nudged, spotted)
RUINOUS: tuple[Change, ...] = (shrunk_away, melted, dephased, sliced, erased, erased)


def varied(images: Tensor, changes: tuple[Change, ...]) -> Tensor:
    """Gives each image one of the changes, and speckles half of them too."""
    results = []
    for image in images.split(1):
        image = changes[torch.randint(len(changes), ())](image).clamp(0, 1)
        results.append(speckled(image) if torch.rand(()) < 0.5 else image)
    return torch.cat(results).clamp(0, 1)
