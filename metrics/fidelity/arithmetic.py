"""The two distances, and their standard errors, from feature vectors in rows."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vectors: TypeAlias = NDArray[np.float64]

_JACKKNIFE_GROUPS = 10
_ROWS_AT_ONCE = 1000


def frechet(x: Vectors, y: Vectors) -> float:
    return _frechet(_Gaussian(x), _Gaussian(y))


def frechet_error(x: Vectors, y: Vectors) -> tuple[float, int]:
    """The spread of FID over samples of x, by a grouped jackknife, with its degrees of freedom."""
    groups = min(len(x), _JACKKNIFE_GROUPS)
    group_of = np.random.default_rng(0).permutation(len(x)) % groups
    fixed = _Gaussian(y)
    left_out = [_frechet(_Gaussian(x[group_of != group]), fixed) for group in range(groups)]
    return float(np.sqrt(_jackknife_variance(np.array(left_out)))), groups - 1


class _Gaussian:
    """A mean, and a factor A of the covariance AᵀA with no more rows than it needs."""

    def __init__(self, vectors: Vectors) -> None:
        self.mean = vectors.mean(0)
        self.factor = (vectors - self.mean) / np.sqrt(len(vectors) - 1)
        if len(vectors) > vectors.shape[1]:
            variances, axes = np.linalg.eigh(self.factor.T @ self.factor)
            self.factor = np.sqrt(variances.clip(min=0))[:, None] * axes.T


def _frechet(x: _Gaussian, y: _Gaussian) -> float:
    # The trace of √(AᵀA BᵀB) is the sum of the singular values of ABᵀ, which is always real.
    shared = np.linalg.svdvals(x.factor @ y.factor.T).sum()
    spread = np.square(x.factor).sum() + np.square(y.factor).sum()
    distance = float(np.square(x.mean - y.mean).sum() + spread - 2 * shared)
    return distance if distance > 1e-9 * spread else 0.0


def kernel(x: Vectors, y: Vectors, paired: bool) -> tuple[float, float | None]:
    """The unbiased MMD² under a cubic kernel, over all pairs, and its jackknife standard error.

    Paired sets leave out each image's likeness to its own twin, which would bias it downwards.
    """
    n, m = len(x), len(y)
    xx, yy = _sums(x, x, True)[0], _sums(y, y, True)[0]
    xy, yx = _sums(x, y, paired)
    value = xx.sum() / (n * (n - 1)) + yy.sum() / (m * (m - 1)) - 2 * xy.sum() / (n * (m - paired))
    if min(n, m) < 3:
        return float(value), None
    # Each is the statistic without one row, up to a constant.
    if paired:
        left_out = [2 * (xx + yy - xy - yx) / ((n - 1) * (n - 2))]
    else:
        left_out = [2 * (xx / (n - 2) - xy / m) / (n - 1), 2 * (yy / (m - 2) - yx / n) / (m - 1)]
    return float(value), float(np.sqrt(sum(map(_jackknife_variance, left_out))))


def _sums(x: Vectors, y: Vectors, skip_diagonal: bool) -> tuple[Vectors, Vectors]:
    """The row sums and column sums of the kernel matrix, which is never held whole."""
    rows, columns = np.empty(len(x)), np.zeros(len(y))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        block = x[start : start + _ROWS_AT_ONCE] @ y.T / x.shape[1] + 1
        block *= block * block
        if skip_diagonal:
            np.fill_diagonal(block[:, start:], 0)
        rows[start : start + _ROWS_AT_ONCE] = block.sum(1)
        columns += block.sum(0)
    return rows, columns


def _jackknife_variance(left_out: Vectors) -> float:
    return float((len(left_out) - 1) * left_out.var())
