"""A timm network as a classifier of float RGB images in [0, 1]."""

from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import BenchError
from ..tasks.schema import ClassifierSpec
from .weights import fetch, unpack


class Classifier(nn.Module):
    """Resizes and normalises inside itself. Without a head, the network's own one answers."""

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Any, size: int, head: nn.Linear | None = None) -> None:
        super().__init__()
        self.backbone = backbone
        self.size = size
        self.head = head
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(backbone.pretrained_cfg[name]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        if self.head is None:
            logits: Tensor = self.backbone(self._normalised(images)).float()
        else:
            logits = self.head(self.features(images))
        return logits

    def features(self, images: Tensor) -> Tensor:
        """What a head reads: the mean of the last feature map, after a ViT's class token."""
        last: Tensor = self.backbone.forward_features(self._normalised(images)).float()
        if last.ndim == 4:
            return last.mean((2, 3))
        return torch.cat([last[:, 0], last[:, 1:].mean(1)], dim=1)

    def _normalised(self, images: Tensor) -> Tensor:
        if images.shape[-2:] != (self.size, self.size):
            shrinking = images.shape[-1] > self.size
            images = F.interpolate(images, self.size, mode="bicubic", antialias=shrinking)
        dtype = next(self.backbone.parameters()).dtype
        return ((images - self.mean) / self.std).to(dtype, memory_format=torch.channels_last)


def load_classifier(spec: ClassifierSpec, dtype: torch.dtype = torch.float32) -> Classifier:
    backbone = timm.create_model(f"local-dir:{fetch(spec)}", pretrained=True)
    if hasattr(backbone, "set_input_size"):
        backbone.set_input_size((spec.size, spec.size))
    head = None
    if spec.head:
        weights = unpack(spec.head)
        if weights.keys() != {"weight", "bias"}:
            raise BenchError(f"{spec.head} is not a head. Make one with `bench train classifier`.")
        classes, width = weights["weight"].shape
        head = nn.Linear(width, classes)
        head.load_state_dict(weights)
        # Nothing reads past the last feature map, and VGG keeps 480 MB there.
        backbone.pre_logits = nn.Identity()
    backbone.to(dtype, memory_format=torch.channels_last)
    return Classifier(backbone, spec.size, head).eval().requires_grad_(False)
