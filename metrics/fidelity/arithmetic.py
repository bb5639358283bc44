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


def kernel(x: Vectors, y: Vectors, paired: bool, twins: int = 0) -> tuple[float, float | None]:
    """The unbiased MMD² under a cubic kernel, over all pairs, and its jackknife standard error.

    All rows of `paired` sets, or else the first `twins`, show the same pictures. Each one's
    likeness to its own twin is left out, since it would bias the figure downwards.
    """
    n, m, k = len(x), len(y), len(x) if paired else twins
    xx, yy = _sums(x, x, n)[0], _sums(y, y, m)[0]
    xy, yx = _sums(x, y, k)

    def without(of_x: slice | None = None, of_y: slice | None = None) -> Vectors:
        """The statistic without each of some rows of x, of y, or of both together."""
        n_left, m_left = n - bool(of_x), m - bool(of_y)
        within_x = (xx.sum() - 2 * (xx[of_x] if of_x else 0)) / (n_left * (n_left - 1))
        within_y = (yy.sum() - 2 * (yy[of_y] if of_y else 0)) / (m_left * (m_left - 1))
        across = xy.sum() - (xy[of_x] if of_x else 0) - (yx[of_y] if of_y else 0)
        pairs = n_left * m_left - (k - bool(of_x and of_y))
        return np.asarray(within_x + within_y - 2 * across / pairs)

    if min(n, m) < 3:
        return float(without()), None
    twinned, single = slice(k), slice(k, None)
    left_out = [without(twinned, twinned), without(of_x=single), without(of_y=single)]
    variance = sum(_jackknife_variance(each) for each in left_out if len(each))
    return float(without()), float(np.sqrt(variance))


def _sums(x: Vectors, y: Vectors, diagonal: int) -> tuple[Vectors, Vectors]:
    """The kernel matrix's row sums and column sums, less the start of its diagonal.

    The matrix is never held whole.
    """
    rows, columns = np.empty(len(x)), np.zeros(len(y))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        block = x[start : start + _ROWS_AT_ONCE] @ y.T / x.shape[1] + 1
        block *= block * block
        np.fill_diagonal(block[:, start:diagonal], 0)
        rows[start : start + _ROWS_AT_ONCE] = block.sum(1)
        columns += block.sum(0)
    return rows, columns


def _jackknife_variance(left_out: Vectors) -> float:
    return float((len(left_out) - 1) * left_out.var())
