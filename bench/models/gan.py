"""The small class-conditional generator that `bench train gan` fits."""

from math import log2
from pathlib import Path

import torch
from torch import Tensor, nn

from ..errors import BenchError
from .weights import unpack

GAN_LATENT = 128
_WIDTH = 384


class Gan(nn.Module):
    """From a normal latent and a class to an image in [0, 1]. Each stage doubles the size."""

    def __init__(self, classes: int, size: int, width: int = _WIDTH) -> None:
        super().__init__()
        widths = [width >> stage for stage in range(stage_count(size))]
        self.start = nn.Linear(GAN_LATENT, 4 * 4 * width)
        self.norms = nn.ModuleList(_ClassNorm(classes, width) for width in widths)
        self.enlargers = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 4, stride=2, padding=1)
            for wide, narrow in zip(widths, [*widths[1:], 3], strict=True)
        )

    def forward(self, latents: Tensor, labels: Tensor) -> Tensor:
        x: Tensor = self.start(latents).view(len(latents), 4, 4, -1).permute(0, 3, 1, 2)
        for norm, enlarge in zip(self.norms, self.enlargers, strict=True):
            x = enlarge(norm(x, labels).relu())
        return (x.float().tanh() + 1) / 2


class _ClassNorm(nn.Module):
    """Batch normalisation with a gain and a bias for each class."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(width, affine=False)
        self.style = nn.Embedding(classes, 2 * width)
        nn.init.normal_(self.style.weight, std=0.1)

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        gain, bias = self.style(labels)[:, :, None, None].to(x.dtype).chunk(2, dim=1)
        return torch.addcmul(bias, self.norm(x), 1 + gain)


def stage_count(size: int) -> int:
    """How many doublings lead from 4×4 to the image size."""
    if size not in (8, 16, 32, 64, 128):
        raise BenchError(f"This GAN makes images of 8, 16, 32, 64 or 128 px, not {size}.")
    return int(log2(size)) - 2


def load_gan(file: Path, classes: int, size: int) -> Gan:
    tensors = unpack(file)
    try:
        gan = Gan(classes, size, width=len(tensors["enlargers.0.weight"]))
        gan.load_state_dict(tensors)
    except (RuntimeError, KeyError) as error:
        raise BenchError(
            f"{file} is not a GAN for {classes} classes at {size} px. Run `bench train gan`."
        ) from error
    return gan.eval().requires_grad_(False)
