"""The 12-layer network. Its first seven layers never pool, so that faint noise survives them."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class SrnetNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Sequential(*_convolution(3, 64), nn.ReLU()),
            nn.Sequential(*_convolution(64, 16), nn.ReLU()),
            *(_Sum(_pair(16, 16), nn.Identity()) for _ in range(5)),
            *(_halving(narrow, wide) for narrow, wide in pairwise((16, 16, 64, 128, 256))),
            _pair(256, 512),
        )
        self.head = nn.Linear(512, 2)
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)

    def forward(self, images: Tensor) -> Tensor:
        """The log odds that each image has been attacked."""
        features = self.layers(images.contiguous(memory_format=torch.channels_last))
        logits: Tensor = self.head(features.mean((2, 3))).float()
        return logits[:, 1] - logits[:, 0]


class _Sum(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch = branch
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.branch(x) + self.shortcut(x)
        return total


def _convolution(narrow: int, wide: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(narrow, wide, size, stride, padding=size // 2)
    nn.init.kaiming_normal_(convolution.weight)
    assert convolution.bias is not None
    nn.init.constant_(convolution.bias, 0.2)
    return [convolution, nn.BatchNorm2d(wide)]


def _pair(narrow: int, wide: int) -> nn.Sequential:
    return nn.Sequential(*_convolution(narrow, wide), nn.ReLU(), *_convolution(wide, wide))


def _halving(narrow: int, wide: int) -> _Sum:
    branch = _pair(narrow, wide).append(nn.AvgPool2d(3, stride=2, padding=1))
    return _Sum(branch, nn.Sequential(*_convolution(narrow, wide, size=1, stride=2)))
