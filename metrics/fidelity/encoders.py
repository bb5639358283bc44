"""The networks whose features FID and KID compare, all behind clean-fid's resizer."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from cleanfid.inception_torchscript import InceptionV3W
from cleanfid.resize import make_resizer
from torch import Tensor

import bench
from bench import BenchError, ClassifierSpec, Encode, Encoder, load_classifier, to_pixels

EncoderName = Literal["inception-v3", "dinov2", "clean-fid"]

_TIMM = {
    "inception-v3": ("timm/inception_v3.tv_in1k", "393d84cc85c467d8fbc0dc81a65c04e87a32572c", 299),
    "dinov2": (
        "timm/vit_small_patch14_dinov2.lvd142m",
        "4610ca143709d58a633b6397a74412c2c3842454",
        224,
    ),
}
CLEAN_FID_URL = "https://nvlabs-fi-cdn.nvidia.com/stylegan2-ada-pytorch/pretrained/metrics/inception-2015-12-05.pt"
CLEAN_FID_SHA256 = "f58cb9b6ec323ed63459aa4fb441fe750cfe39fafad6da5cb504a16f19e958f4"


class FeatureEncoder(Encoder, frozen=True):
    name: EncoderName
    weights: Path | None = None

    def load(self, device: torch.device) -> Encode:
        network, size = self._clean_fid(device) if self.name == "clean-fid" else self._timm(device)
        resize = make_resizer("PIL", False, "bicubic", (size, size))

        def encode(images: Tensor) -> Tensor:
            resized = np.stack([resize(pixels) for pixels in to_pixels(images)])
            return network(torch.from_numpy(resized).to(device).permute(0, 3, 1, 2))

        return encode

    def _timm(self, device: torch.device) -> tuple[Callable[[Tensor], Tensor], int]:
        hub, revision, size = _TIMM[self.name]
        if self.weights:
            spec = ClassifierSpec(folder=self.weights, size=size)
        else:
            spec = ClassifierSpec(hub=hub, revision=revision, size=size)
        classifier = load_classifier(spec).to(device)
        # For a ViT this keeps the class token alone.
        width = classifier.backbone.num_features
        return lambda levels: classifier.features(levels / 255)[:, :width], size

    def _clean_fid(self, device: torch.device) -> tuple[Callable[[Tensor], Tensor], int]:
        folder = self.weights or Path(torch.hub.get_dir()) / "clean-fid"
        file = folder / CLEAN_FID_URL.rpartition("/")[2]
        if not (self.weights or file.exists()):
            bench.download_url(CLEAN_FID_URL, file, CLEAN_FID_SHA256)
        if not file.exists():
            raise BenchError(f"{file} is missing. Fetch {CLEAN_FID_URL} into {folder}.")
        # TorchScript is a program, so only the one known file is ever loaded.
        if hashlib.sha256(file.read_bytes()).hexdigest() != CLEAN_FID_SHA256:
            raise BenchError(f"{file} is not clean-fid's Inception. Fetch it from {CLEAN_FID_URL}.")
        return InceptionV3W(str(folder), download=False).to(device), 299
