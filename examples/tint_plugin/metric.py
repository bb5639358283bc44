from collections.abc import Sequence

import bench


class ConfidentAsr(bench.Metric):
    """Successes in which the victim is sure of its wrong answer."""

    number_format = ".1%"

    confidence: float = 0.8
    """How sure."""

    def measure(self, outcomes: Sequence[bench.Outcome]) -> bench.Estimate:
        return bench.proportion([o.success and o.confidence >= self.confidence for o in outcomes])
