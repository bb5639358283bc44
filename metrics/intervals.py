"""The 95% interval of a mean."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from bench import Estimate


def mean(values: Sequence[float]) -> Estimate:
    """With a seeded percentile bootstrap, which never leaves the range of the values."""
    if len(values) < 2:
        return Estimate(values[0], None, None, 1)
    interval = stats.bootstrap(
        (values,), np.mean, n_resamples=2000, batch=100, method="percentile", rng=0
    ).confidence_interval
    return Estimate(float(np.mean(values)), float(interval.low), float(interval.high), len(values))
