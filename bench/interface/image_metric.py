"""Metrics that look at the images: a cached vector for each, then a summary of the vectors."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from ..records import Estimate, Unavailable
from .encoder import Encoder
from .metric import AnyMetric

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float64]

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

    def summarise_twins(
        self, vectors: "Vectors", reference: "Vectors | None", twins: list[tuple[int, int]]
    ) -> Estimate | Unavailable:
        """`twins` pairs the rows that show the same picture here and in a folder's `reference`."""
        return self.summarise(vectors, reference)
