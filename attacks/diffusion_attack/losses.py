"""The content, style and smoothness terms of the paper's Eq. 1, one value for each image."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench import unknown

from ..gradients import with_activations


class StyleLosses:
    """Both feature terms are relative errors, so their weights hold across networks and sizes."""

    def __init__(
        self,
        network: nn.Module,
        content_layer: str,
        style_layers: tuple[str, ...],
        content: Tensor,
        style: Tensor,
        mask: Tensor,
    ) -> None:
        known = {name.partition("backbone.")[2]: layer for name, layer in network.named_modules()}
        for name in (content_layer, *style_layers):
            if name not in known:
                raise unknown("layer of the auxiliary classifier", name, known)
        self._network = network
        self._layers = [known[name] for name in (content_layer, *style_layers)]
        self._content = self._features(content)[0]
        style_maps = self._features(style)[1:]
        self._grams = [gram(maps).expand(len(content), -1, -1) for maps in style_maps]
        # On the CPU, since Apple's GPUs pool only by whole factors.
        shrunk = (F.adaptive_avg_pool2d(mask.float().cpu(), m.shape[-1]) for m in style_maps)
        self._masks = [each.to(mask.device) for each in shrunk]

    def __call__(self, images: Tensor, rows: list[int]) -> tuple[Tensor, Tensor]:
        """The content loss and the style loss of the given rows' images."""
        content, *style = self._features(images)
        errors = [
            _relative_error(gram(maps, mask[rows]), wanted[rows])
            for maps, mask, wanted in zip(style, self._masks, self._grams, strict=True)
        ]
        return _relative_error(content, self._content[rows]), torch.stack(errors).mean(0)

    def _features(self, images: Tensor) -> list[Tensor]:
        return [maps.float() for maps in with_activations(self._network, images, self._layers)[1]]


def gram(maps: Tensor, mask: Tensor | None = None) -> Tensor:
    """The mean of f fᵀ over the positions inside the mask."""
    weights = torch.ones_like(maps[:, :1]) if mask is None else mask
    total = weights.sum((2, 3), keepdim=True).clamp(min=1e-6)
    return (maps * (weights / total)).flatten(2) @ maps.flatten(2).mT


def roughness(images: Tensor) -> Tensor:
    """The mean squared difference between neighbouring pixels, down plus across."""
    return torch.stack([images.diff(dim=d).square().mean((1, 2, 3)) for d in (2, 3)]).sum(0)


def _relative_error(value: Tensor, wanted: Tensor) -> Tensor:
    scale = wanted.square().flatten(1).sum(1).clamp(min=1e-12)
    return (value - wanted).square().flatten(1).sum(1) / scale
