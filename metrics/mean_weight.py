"""The Weight column of the SemDiff paper's Table V."""

from collections.abc import Sequence

from bench import Estimate, Metric, Outcome, Unavailable

from .intervals import mean


class MeanWeight(Metric):
    """SemDiff's mean |w|, over the cases that succeed."""

    higher_is_better = False
    number_format = ".3f"

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        weighted = [outcome for outcome in outcomes if "mean_weight" in outcome.notes]
        if not weighted:
            return Unavailable("only semdiff has attribute weights")
        weights = [outcome.notes["mean_weight"] for outcome in weighted if outcome.success]
        return mean(weights) if weights else Unavailable("no case succeeded")
