"""The semantic function F(h, t), which turns UNet features into a shift along one attribute."""

from math import gcd

import torch.nn.functional as F
from torch import Tensor, nn

from bench import Features


class AttributeFunction(nn.Module):
    """Asyrp's block: two 1×1 convolutions, with the UNet's time embedding added between them."""

    def __init__(self, like: Features, classes: int, relative: bool) -> None:
        """With `classes`, it also embeds the target. `relative` works in units of h's spread."""
        super().__init__()
        channels = like.h.shape[1]
        self.relative = relative
        self.first = nn.Conv2d(channels, channels, 1)
        self.time = nn.Linear(like.time.shape[1], channels)
        self.target = nn.Embedding(classes, channels) if classes else None
        self.norm = nn.GroupNorm(gcd(32, channels), channels, eps=1e-6)
        self.last = nn.Conv2d(channels, channels, 1)
        if self.target:
            nn.init.normal_(self.target.weight, std=0.5)
        if relative:
            # A first shift as large as h itself would wreck the image.
            self.last.weight.data *= 0.3

    def forward(self, features: Features, target: Tensor) -> Tensor:
        h = features.h.float()
        unit = h.std((1, 2, 3), keepdim=True) if self.relative else 1.0
        condition = self.time(F.silu(features.time.float()))
        if self.target:
            condition = condition + self.target(target)
        hidden = self.first(h / unit) + condition[:, :, None, None]
        shift: Tensor = unit * self.last(F.silu(self.norm(hidden)))
        return shift
