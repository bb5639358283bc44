"""LPIPS (Zhang, Isola, Efros, Shechtman and Wang) on VGG16, with its authors' linear layers."""

from importlib.metadata import distribution

import torch
import torch.nn.functional as F
from torch import Tensor

from bench import ClassifierSpec, Encode, Encoder, load_classifier

VGG16 = ClassifierSpec(
    hub="timm/vgg16.tv_in1k", revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
)
# The last ReLU of each of its five blocks.
_LAYERS = (3, 8, 15, 22, 29)
_SMALLEST = 16


class VggLpips(Encoder, frozen=True):
    def paired(self) -> bool:
        return True

    def load(self, device: torch.device) -> Encode:
        vgg = load_classifier(VGG16).to(device)
        layers = vgg.backbone.features[: _LAYERS[-1] + 1]
        file = distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")
        linear = torch.load(str(file), map_location="cpu", weights_only=True)
        weights = {
            layer: linear[f"lin{k}.model.1.weight"].to(device) for k, layer in enumerate(_LAYERS)
        }

        def distance(images: Tensor, clean: Tensor) -> Tensor:
            total = images.new_zeros(len(images))
            if min(images.shape[-2:]) < _SMALLEST:
                return total + torch.nan
            maps = (torch.cat([images, clean]) - vgg.mean) / vgg.std
            for index, layer in enumerate(layers):
                maps = layer(maps)
                if index in weights:
                    one, other = F.normalize(maps, eps=1e-10).chunk(2)
                    total += (weights[index] * (one - other).square()).sum(1).mean((1, 2))
            return total

        # A pair at a time, since the first maps are 64 times the size of the images.
        return lambda images, clean: torch.cat([*map(distance, images.split(1), clean.split(1))])
