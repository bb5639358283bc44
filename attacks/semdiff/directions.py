"""The directional loss (Eq. 9), for an attribute that is a text pair or an image transform."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from bench import BenchError, download

from .transforms import TRANSFORMS

ARROW = "->"
"""Parts the source text from the target text: `face -> smiling face`."""

_CLIP_FILES = ("open_clip_config.json", "open_clip_model.safetensors")


class Direction(Protocol):
    @property
    def similarity(self) -> float:
        """Scales the L1 term: the nearer the two descriptions, the smaller the edit should be."""

    def loss(self, edited: Tensor, source: Tensor) -> Tensor:
        """1 − cos(ΔI, ΔT) for each pair of images."""


@dataclass(frozen=True)
class TransformDirection:
    """In pixels: ΔI is the edit, and ΔT is what the transform would have changed."""

    name: str
    similarity: float = 1.0

    def loss(self, edited: Tensor, source: Tensor) -> Tensor:
        wanted = TRANSFORMS[self.name](source).clamp(0, 1) - source
        return 1 - F.cosine_similarity((edited - source).flatten(1), wanted.flatten(1))


class Clip:
    """CLIP's two encoders, giving embeddings of unit length."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        if missing := [file for file in _CLIP_FILES if not (folder / file).is_file()]:
            raise BenchError(f"The CLIP folder {folder} lacks {' and '.join(missing)}.")
        # Imported here because it takes a second, and only training on text needs it.
        import open_clip

        self._model = open_clip.create_model(f"local-dir:{folder}", require_pretrained=True)
        self._model.to(device).eval().requires_grad_(False)
        self._tokenise = open_clip.get_tokenizer(f"local-dir:{folder}")
        settings = open_clip.get_model_preprocess_cfg(self._model)
        self._size = settings["size"]
        self._mean, self._std = (
            torch.tensor(settings[name], device=device).view(3, 1, 1) for name in ("mean", "std")
        )

    def images(self, images: Tensor) -> Tensor:
        resized = F.interpolate(images, self._size, mode="bicubic", antialias=True)
        return F.normalize(self._model.encode_image((resized - self._mean) / self._std))

    def texts(self, texts: list[str]) -> Tensor:
        return F.normalize(self._model.encode_text(self._tokenise(texts).to(self._mean.device)))


class TextDirection:
    def __init__(self, clip: Clip, attribute: str) -> None:
        source, target = clip.texts([text.strip() for text in attribute.split(ARROW)])
        self.similarity = float(source @ target)
        self._clip = clip
        self._wanted = target - source

    def loss(self, edited: Tensor, source: Tensor) -> Tensor:
        change = self._clip.images(edited) - self._clip.images(source)
        return 1 - F.cosine_similarity(change, self._wanted[None])


def directions(
    attributes: tuple[str, ...], clip: str, clip_folder: Path | None, device: torch.device
) -> list[Direction]:
    if all(attribute in TRANSFORMS for attribute in attributes):
        return list(map(TransformDirection, attributes))
    repository, _, revision = clip.partition("@")
    encoders = Clip(clip_folder or download(repository, revision, _CLIP_FILES), device)
    return [
        TransformDirection(attribute)
        if attribute in TRANSFORMS
        else TextDirection(encoders, attribute)
        for attribute in attributes
    ]
