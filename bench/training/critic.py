"""The GAN's discriminator, which looks at pixels and at a frozen network's features.

Pretrained features already tell one class from another, so the generator learns its classes in
far fewer steps than with a discriminator that starts from nothing (Sauer et al., Projected GANs).
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from ..models.classifier import Classifier
from ..models.gan import stage_count

_HEAD_WIDTH = 128
_PIXEL_WIDTH = 256


class Views(nn.Module):
    """Gives an image's pixels, and the maps of a frozen ResNet's last three stages."""

    def __init__(self, resnet: Classifier, examples: Tensor) -> None:
        """Each channel of a map is standardised by its statistics on the `examples`."""
        super().__init__()
        self._resnet = resnet
        self._statistics = [
            torch.std_mean(each.float(), (0, 2, 3), keepdim=True) for each in self._maps(examples)
        ]

    def forward(self, images: Tensor) -> list[Tensor]:
        standardised = (
            (each - mean) / (spread + 0.1 * spread.mean())
            for each, (spread, mean) in zip(self._maps(images), self._statistics, strict=True)
        )
        return [(2 * images - 1).contiguous(memory_format=torch.channels_last), *standardised]

    def _maps(self, images: Tensor) -> list[Tensor]:
        maps: list[Tensor] = self._resnet.backbone.forward_intermediates(
            self._resnet.normalised(images), indices=3, intermediates_only=True
        )
        return maps


class Critic(nn.Module):
    """Says how much each place in each view looks like a real image of the given class."""

    def __init__(self, classes: int, like: list[Tensor]) -> None:
        super().__init__()
        pixels, *maps = like
        widths = [_PIXEL_WIDTH >> stage for stage in reversed(range(stage_count(pixels.shape[-1])))]
        halvings = [nn.Conv2d(narrow, wide, 4, 2, 1) for narrow, wide in pairwise([3, *widths])]
        self.heads = nn.ModuleList([_Head(classes, halvings)])
        for each, (side, stride) in zip(maps, [(3, 2), (3, 2), (1, 1)], strict=True):
            convolution = nn.Conv2d(each.shape[1], _HEAD_WIDTH, side, stride, side // 2)
            self.heads.append(_Head(classes, [convolution]))

    def forward(self, views: list[Tensor], labels: Tensor) -> list[Tensor]:
        return [head(view, labels) for head, view in zip(self.heads, views, strict=True)]


class _Head(nn.Module):
    """A projection discriminator (Miyato and Koyama): features · (shared + the class's vector)."""

    def __init__(self, classes: int, convolutions: list[nn.Conv2d]) -> None:
        super().__init__()
        width = convolutions[-1].out_channels
        self.convolutions = nn.ModuleList(map(spectral_norm, convolutions))
        self.shared = spectral_norm(nn.Conv2d(width, 1, 1))
        self.by_class = spectral_norm(nn.Embedding(classes, width))

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        for convolution in self.convolutions:
            x = F.leaky_relu(convolution(x), 0.2)
        of_class = (x * self.by_class(labels)[:, :, None, None]).sum(1, keepdim=True)
        realness: Tensor = self.shared(x) + of_class
        return realness.float()
