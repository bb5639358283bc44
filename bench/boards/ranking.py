"""Which attacks differ by more than chance on the same cases."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from ..records import Estimate
from ..tables.grid import Mark

LEVEL = 0.05


def paired_p_values(trials: NDArray[np.bool_]) -> NDArray[np.float64]:
    """McNemar's exact two-sided test between every two rows of successes."""
    wins = (trials.astype(float) @ (~trials).T.astype(float)).astype(int)
    return np.asarray(np.minimum(2 * bdtr(np.minimum(wins, wins.T), wins + wins.T, 0.5), 1))


def holm(p_values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which hypotheses to reject, so that the chance of any false rejection is at most LEVEL."""
    order = np.argsort(p_values, kind="stable")
    passed = p_values[order] <= LEVEL / np.arange(len(order), 0, -1)
    return np.logical_and.accumulate(passed)[np.argsort(order)]


def beats(trials: Sequence[Sequence[bool]]) -> NDArray[np.bool_]:
    """Whether attack i succeeds significantly more often than attack j, among all such pairs."""
    successes = np.array(trials, bool)
    pairs, counts = np.triu_indices(len(successes), 1), successes.sum(1)
    differ = np.zeros((len(successes),) * 2, bool)
    differ[pairs] = holm(paired_p_values(successes)[pairs])
    return np.asarray((differ | differ.T) & (counts[:, None] > counts))


def ranks(trials: Sequence[Sequence[bool]]) -> list[int]:
    """One more than the number of attacks that beat each."""
    return (1 + beats(trials).sum(0)).tolist() if trials else []


def rate_marks(trials: Sequence[Sequence[bool]]) -> list[Mark | None]:
    counts = np.array(trials).sum(1)
    best = counts == counts.max()
    beaten = beats(trials)[best].any(0)
    return ["best" if b else None if lost else "tied" for b, lost in zip(best, beaten, strict=True)]


def figure_marks(figures: Sequence[Estimate], higher_is_better: bool) -> list[Mark | None]:
    """Without per-case values, a figure ties with the best if their intervals overlap."""
    best = (max if higher_is_better else min)(figures, key=lambda figure: figure.value)

    def overlaps(figure: Estimate) -> bool:
        if figure.low is None or figure.high is None or best.low is None or best.high is None:
            return False
        return figure.low <= best.high and best.low <= figure.high

    return ["best" if f.value == best.value else "tied" if overlaps(f) else None for f in figures]
