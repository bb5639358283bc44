"""Which attacks differ by more than chance on the same cases."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from ..records import Estimate
from ..tables.grid import Mark

LEVEL = 0.05


def paired_p_values(scores: NDArray[np.int_]) -> NDArray[np.float64]:
    """An exact two-sided test between every two rows of scores, which have a column for each case.

    If two attacks are equally good, each case's difference is as likely to have either sign. For
    scores of 0 and 1 that is McNemar's test, whose closed form is much the quicker.
    """
    if scores.max() > 1:
        return np.array([[_sign_flip_p_value(one - other) for other in scores] for one in scores])
    wins = (scores.astype(float) @ (1 - scores.astype(float)).T).astype(int)
    return np.asarray(np.minimum(2 * bdtr(np.minimum(wins, wins.T), wins + wins.T, 0.5), 1))


def _sign_flip_p_value(differences: NDArray[np.int_]) -> float:
    # chances[k] is the chance that the positive differences add up to k, under random signs.
    chances = np.ones(1)
    for size, count in zip(
        *np.unique(abs(differences[differences != 0]), return_counts=True), strict=True
    ):
        of_this_size = np.zeros(size * count + 1)
        of_this_size[::size] = np.diff(bdtr(np.arange(count + 1), count, 0.5), prepend=0)
        chances = np.convolve(chances, of_this_size)
    smaller = min(differences.clip(min=0).sum(), -differences.clip(max=0).sum())
    return min(2 * float(chances[: smaller + 1].sum()), 1)


def holm(p_values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which hypotheses to reject, so that the chance of any false rejection is at most LEVEL."""
    order = np.argsort(p_values, kind="stable")
    passed = p_values[order] <= LEVEL / np.arange(len(order), 0, -1)
    return np.logical_and.accumulate(passed)[np.argsort(order)]


def beats(trials: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
    """Whether attack i scores significantly higher than attack j, among all such pairs."""
    successes = np.array(trials, int)
    pairs, counts = np.triu_indices(len(successes), 1), successes.sum(1)
    differ = np.zeros((len(successes),) * 2, bool)
    differ[pairs] = holm(paired_p_values(successes)[pairs])
    return np.asarray((differ | differ.T) & (counts[:, None] > counts))


def ranks(trials: Sequence[Sequence[int]]) -> list[int]:
    """One more than the number of attacks that beat each."""
    return (1 + beats(trials).sum(0)).tolist() if trials else []


def places(scores: Mapping[str, Sequence[int]]) -> dict[str, str]:
    """Maps the names, from best to worst, to their ranks. `2=` is a rank that is shared."""
    rank_of = dict(zip(scores, ranks(list(scores.values())), strict=True))
    shared = Counter(rank_of.values())
    ordered = sorted(scores, key=lambda name: (rank_of[name], -sum(scores[name])))
    return {name: f"{rank_of[name]}{'=' * (shared[rank_of[name]] > 1)}" for name in ordered}


def rate_marks(trials: Sequence[Sequence[int]]) -> list[Mark | None]:
    counts = np.array(trials).sum(1)
    best = counts == counts.max()
    beaten = beats(trials)[best].any(0)
    return ["best" if b else None if lost else "tied" for b, lost in zip(best, beaten, strict=True)]


def unbeaten(points: Mapping[str, tuple[float, float]]) -> set[str]:
    """The attacks that no other exceeds in both of two figures, where higher is better in each."""
    return {
        attack
        for attack, (x, y) in points.items()
        if not any(other_x > x and other_y > y for other_x, other_y in points.values())
    }


def figure_marks(figures: Sequence[Estimate], higher_is_better: bool) -> list[Mark | None]:
    """Without per-case values, a figure ties with the best if their intervals overlap."""
    best = (max if higher_is_better else min)(figures, key=lambda figure: figure.value)

    def overlaps(figure: Estimate) -> bool:
        if figure.low is None or figure.high is None or best.low is None or best.high is None:
            return False
        return figure.low <= best.high and best.low <= figure.high

    return ["best" if f.value == best.value else "tied" if overlaps(f) else None for f in figures]
