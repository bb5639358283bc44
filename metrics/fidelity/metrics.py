"""FID and KID as metrics."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy import stats

from bench import Estimate, ImageMetric, Reference, Unavailable

from .arithmetic import Vectors, frechet, frechet_error, kernel
from .encoders import EncoderName, FeatureEncoder


class SetDistance(ImageMetric):
    higher_is_better = False

    features: EncoderName = Field("inception-v3", alias="encoder")
    """timm's Inception-v3, DINOv2, or clean-fid's Inception, which published figures use."""
    reference: Reference = "clean"
    """The set to compare with: `real` (the task's), `clean` (the control) or a folder."""
    weights: Path | None = None
    """A folder to load the encoder from, in place of downloading it."""

    def encoder(self) -> FeatureEncoder:
        return FeatureEncoder(name=self.features, weights=self.weights)

    def compared_with(self) -> Reference:
        return self.reference

    def remark(self) -> str:
        named = {"real": "real images", "clean": "the clean images"}
        other = self.reference.name if isinstance(self.reference, Path) else named[self.reference]
        source = f" from {self.weights.name}" if self.weights else ""
        return f"{super().remark()} against {other}, in {self.features} features{source}"

    def summarise(self, vectors: Vectors, reference: Vectors | None) -> Estimate | Unavailable:
        assert reference is not None
        if min(len(vectors), len(reference)) < 2:
            return Unavailable("a distance between sets needs at least two images in each")
        return self.distance(vectors, reference)

    @abstractmethod
    def distance(self, vectors: Vectors, reference: Vectors) -> Estimate: ...


class Fid(SetDistance):
    """Fréchet distance. It is biased at small n, and its interval shows spread only."""

    number_format = ".1f"
    biased = True

    def remark(self) -> str:
        return f"{super().remark()}. Compare it only at equal n"

    def distance(self, vectors: Vectors, reference: Vectors) -> Estimate:
        value, n = frechet(vectors, reference), len(vectors)
        if n < 3 or not value:
            return Estimate(value, None, None, n)
        error, freedom = frechet_error(vectors, reference)
        radius = float(stats.t.ppf(0.975, freedom)) * error
        return Estimate(value, max(value - radius, 0), value + radius, n)


class Kid(SetDistance):
    """Kernel distance. It is unbiased, so near zero it may be negative."""

    number_format = "z.4f"

    def summarise_twins(
        self, vectors: Vectors, reference: Vectors | None, twins: list[tuple[int, int]]
    ) -> Estimate | Unavailable:
        if reference is None or not twins or len(vectors) < 2:
            return self.summarise(vectors, reference)
        ours, theirs = map(list, zip(*twins, strict=True))
        figure = self.distance(_moved_up(vectors, ours), _moved_up(reference, theirs), len(twins))
        note = f"{len(twins)} images have a twin in the reference, and those pairs are left out"
        return replace(figure, note=note)

    def distance(self, vectors: Vectors, reference: Vectors, twins: int = 0) -> Estimate:
        value, error = kernel(vectors, reference, self.reference == "clean", twins)
        if error is None:
            return Estimate(value, None, None, len(vectors))
        radius = float(stats.t.ppf(0.975, min(len(vectors), len(reference)) - 1)) * error
        return Estimate(value, value - radius, value + radius, len(vectors))


def _moved_up(vectors: Vectors, rows: list[int]) -> Vectors:
    return np.concatenate([vectors[rows], np.delete(vectors, rows, 0)])
