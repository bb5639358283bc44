"""A network as a classifier of float RGB images in [0, 1]."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import BenchError
from ..tasks.models import ClassifierSpec, Outputs
from .backbones import Preprocessing, load_backbone
from .linear import quicken_linear_layers
from .live import logits_of
from .weights import unpack


class Classifier(nn.Module):
    """Resizes and normalises inside itself. Without a head, the network's own one answers."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, backbone: Any, preprocessing: Preprocessing, head: nn.Linear | None = None
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.preprocessing = preprocessing
        self.head = head
        self.layout = torch.channels_last
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(getattr(preprocessing, name)).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        if self.head is None:
            logits = logits_of(self.backbone, self.backbone(self.normalised(images))).float()
        else:
            logits = self.head(self.features(images))
        return logits

    def features(self, images: Tensor) -> Tensor:
        """What a head reads: the mean of the last feature map, after a ViT's class token."""
        return pooled(self.last_maps(images))

    def last_maps(self, images: Tensor) -> Tensor:
        maps: Tensor = self.backbone.forward_features(self.normalised(images))
        return maps

    def normalised(self, images: Tensor) -> Tensor:
        steps = self.preprocessing
        if steps.size:
            side = steps.scaled or steps.size
            if images.shape[-2:] != (side, side):
                # With antialias, torch also enlarges as Pillow did in the network's training.
                smooth = steps.mode != "nearest" and (images.shape[-1] > side or bool(steps.scaled))
                images = F.interpolate(images, side, mode=steps.mode, antialias=smooth)
            crop = slice(start := round((side - steps.size) / 2), start + steps.size)
            images = images[..., crop, crop]
        dtype = next(self.backbone.parameters(), images).dtype
        return ((images - self.mean) / self.std).to(dtype).contiguous(memory_format=self.layout)


class Regrouped(nn.Module):
    """Gives each class of a task the total probability of the outputs that stand for it."""

    members: Tensor

    def __init__(self, classifier: nn.Module, outputs: Outputs, width: int) -> None:
        super().__init__()
        self.classifier = classifier
        members = torch.full((len(outputs), width), -torch.inf)
        for row, group in enumerate(outputs):
            members[row, list(group)] = 0
        self.register_buffer("members", members)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.classifier(images)[:, None] + self.members
        return logits.logsumexp(2)


def pooled(maps: Tensor) -> Tensor:
    maps = maps.float()
    return maps.mean((2, 3)) if maps.ndim == 4 else torch.cat([maps[:, 0], maps[:, 1:].mean(1)], 1)


def load_classifier(spec: ClassifierSpec, dtype: torch.dtype = torch.float32) -> Classifier:
    classifier = Classifier(*load_backbone(spec))
    if spec.head:
        weights = unpack(spec.head)
        if weights.keys() != {"weight", "bias"}:
            raise BenchError(f"{spec.head} is not a head. Make one with `bench train classifier`.")
        classes, width = weights["weight"].shape
        classifier.head = nn.Linear(width, classes)
        classifier.head.load_state_dict(weights)
        # Nothing reads past the last feature map, and VGG keeps 480 MB there.
        classifier.backbone.pre_logits = nn.Identity()
    if spec.factory:
        # A user's own code may assume float32 and the usual layout, as `view` does.
        classifier.layout = torch.contiguous_format
    else:
        classifier.backbone.to(dtype, memory_format=torch.channels_last)
        quicken_linear_layers(classifier.backbone)
    return classifier.eval().requires_grad_(False)
