"""Metrics that look at the images: a cached vector for each, then a summary of the vectors."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import BaseModel

from .metric import AnyMetric, Estimate, Unavailable

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

    Vectors = NDArray[np.float64]

Encode = Callable[..., "torch.Tensor"]
"""From N images of one size in [0, 1] to N numbers or N vectors. A paired encoder also takes the
N clean images."""


class Encoder(BaseModel, frozen=True):
    """Its vectors are cached by pixels under its own fields, so that metrics can share them."""

    version: ClassVar[int] = 1

    def paired(self) -> bool:
        """Whether it compares each image with its clean counterpart."""
        return False

    @abstractmethod
    def load(self, device: "torch.device") -> Encode:
        """Raise BenchError, with the cure, if a package or weights are missing."""


Reference = Literal["real", "clean"] | Path
"""The task's real images, each image's clean counterpart, or a folder."""


class ImageMetric(AnyMetric):
    of_images = True
    made_for: ClassVar[int] = 0
    """The side, in pixels, below which its figures mean little."""
    biased: ClassVar[bool] = False
    """Whether its figure depends on n, and so needs the control's at the same n beside it."""

    images: Literal["all", "successes"] = "all"
    """Score every attempt, or only those that succeed."""

    def remark(self) -> str:
        return "all attempts" if self.images == "all" else "successes only"

    @abstractmethod
    def encoder(self) -> Encoder: ...

    def compared_with(self) -> Reference | None:
        """For a distance between two sets, the other set."""
        return None

    @abstractmethod
    def summarise(self, vectors: "Vectors", reference: "Vectors | None") -> Estimate | Unavailable:
        """One row for each image, all finite. A `clean` reference lines up with them row by row."""
