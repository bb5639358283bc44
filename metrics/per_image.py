"""Metrics that give each image one number."""

import numpy as np
from numpy.typing import NDArray

from bench import Estimate, ImageMetric

from .intervals import mean


class PerImage(ImageMetric):
    def summarise(self, vectors: NDArray[np.float64], reference: object) -> Estimate:
        return mean(vectors[:, 0].tolist())
