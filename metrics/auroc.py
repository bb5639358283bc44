"""How well a detector's score tells attacked images from their clean counterparts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from bench import Estimate, Metric, Outcome, Unavailable


class Auroc(Metric):
    """The chance that a detector scores an attacked image above a clean one."""

    higher_is_better = False
    number_format = ".2f"

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        pairs = [
            (o.alarm, o.clean_alarm)
            for o in outcomes
            if o.clean_alarm is not None and not o.forfeited
        ]
        if len(pairs) < 2:
            return Unavailable("it needs a detector, a control and at least two cases")
        attacked, clean = np.array(pairs, dtype=float).T
        n = len(pairs)
        area = float(stats.mannwhitneyu(attacked, clean, method="asymptotic").statistic) / n**2
        return Estimate(area, *_score_interval(area, n), n)


def _score_interval(area: float, n: int) -> tuple[float, float]:
    """The areas that the observed one lies within 1.96 standard errors of.

    The variance is Hanley and McNeil's, made symmetric. Unlike a bootstrap, this does not claim
    certainty when a few cases happen to separate perfectly.
    """
    areas: NDArray[np.float64] = np.append(np.linspace(0, 1, 10_001), area)
    overlap = (1 - areas) / (2 - areas) + areas / (1 + areas)
    variance = areas * (1 - areas) * (1 + (n - 1) * overlap) / n**2
    plausible = areas[(areas - area) ** 2 <= stats.norm.ppf(0.975) ** 2 * variance]
    return float(plausible.min()), float(plausible.max())
