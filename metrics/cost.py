"""What an attack spends, in a unit that does not depend on the hardware."""

from collections.abc import Sequence

from bench import Estimate, Metric, Outcome, Unavailable

from .intervals import mean


class Cost(Metric):
    """GFLOPs for each case in passes through the task's models, with preparation apart."""

    higher_is_better = False
    of_images = True
    number_format = ",.0f"

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        counted = [outcome.flops / 1e9 for outcome in outcomes if outcome.flops is not None]
        return mean(counted) if counted else Unavailable("its passes could not be counted")
