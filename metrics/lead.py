"""How far past the decision boundary an attack goes, which decides much of what a defense sees."""

from collections.abc import Sequence

from bench import Estimate, Metric, Outcome

from .intervals import mean


class Lead(Metric):
    """The mean margin, in logits, by which the defended victim is fooled. Failures are negative."""

    number_format = "z.1f"
    reads_lead = True

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return mean([outcome.lead for outcome in outcomes if outcome.lead is not None])
