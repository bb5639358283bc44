"""The directional loss (Eq. 9), for an attribute that is a text pair or an image transform."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import torch.nn.functional as F
from torch import Tensor

from bench import Clip

from .transforms import TRANSFORMS

ARROW = "->"
"""Parts the source text from the target text: `face -> smiling face`."""

Embed = Callable[[Tensor], Tensor]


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


class TextDirection:
    def __init__(self, clip: Clip, attribute: str, embed_source: Embed) -> None:
        source, target = clip.texts([text.strip() for text in attribute.split(ARROW)])
        self.similarity = float(source @ target)
        self._clip, self._embed_source = clip, embed_source
        self._wanted = target - source

    def loss(self, edited: Tensor, source: Tensor) -> Tensor:
        change = self._clip.images(edited) - self._embed_source(source)
        return 1 - F.cosine_similarity(change, self._wanted[None])


def directions(attributes: tuple[str, ...], clip: Clip | None) -> list[Direction]:
    if clip is None:
        return list(map(TransformDirection, attributes))
    # Every attribute of a step is compared with the same unedited images.
    embed_source = lru_cache(1)(clip.images)
    return [
        TransformDirection(attribute)
        if attribute in TRANSFORMS
        else TextDirection(clip, attribute, embed_source)
        for attribute in attributes
    ]
