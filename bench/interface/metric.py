"""The metric interface."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from ..records import Estimate, Outcome, Unavailable
from .base import Plugin


class AnyMetric(Plugin):
    higher_is_better: ClassVar[bool] = True
    """From the attacker's side."""
    number_format: ClassVar[str] = ".3g"
    of_images: ClassVar[bool] = False
    """Whether the figure belongs to the images alone, and so is the same under every defense."""

    def direction(self) -> bool:
        """`higher_is_better`, for a metric whose parameters decide it."""
        return self.higher_is_better


class Metric(AnyMetric):
    reads_lead: ClassVar[bool] = False
    """Whether it needs `Outcome.lead`, for which cached verdicts may have to be made again."""

    @abstractmethod
    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        """Summarise one row of the table. There is at least one outcome."""
