"""The metric interface, and the per-case outcomes that metrics summarise."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any, ClassVar

from .base import Plugin

_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Outcome:
    """What became of one case under one defense, decided on the stored 8-bit image."""

    case: int
    source: int
    target: int | None
    prediction: int
    confidence: float
    """The probability that the defended classifier gives its prediction."""
    alarm: float | None
    judged: tuple[int, ...]
    """Each judge's label for the undefended image."""
    flops: float | None
    """What the attack spent on the case, if the harness could count it."""
    notes: Mapping[str, float]
    forfeited: bool = False
    """The attack gave no image. The clean one stands in for it, and never counts as a success."""
    clean_correct: bool | None = None
    """Whether the same defended classifier got the case right unattacked, where that is known."""
    clean_alarm: float | None = None

    @property
    def rejected(self) -> bool:
        return self.alarm is not None and self.alarm > 0

    @property
    def success(self) -> bool:
        if self.rejected or self.forfeited:
            return False
        if self.target is None:
            return self.prediction != self.source
        return self.prediction == self.target

    @property
    def correct(self) -> bool:
        return self.prediction == self.source and not self.rejected

    @property
    def valid(self) -> bool:
        return set(self.judged) == {self.source}


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, if n allows one, and the number of cases behind it."""

    value: float
    low: float | None
    high: float | None
    n: int
    control: float | None = None
    """The same figure for the clean images of the same cases, where the control's n differs."""
    note: str | None = None


@dataclass(frozen=True)
class Unavailable:
    reason: str


def proportion(trials: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which stays inside [0, 1] and is not empty at 0% or 100%."""
    # Written out because a board has thousands, and SciPy takes a second to import.
    hits, n = sum(trials), len(trials)
    centre = (hits + _Z_95**2 / 2) / (n + _Z_95**2)
    radius = _Z_95 * sqrt(hits * (n - hits) / n + _Z_95**2 / 4) / (n + _Z_95**2)
    return Estimate(
        hits / n, centre - radius if hits else 0.0, centre + radius if hits < n else 1.0, n
    )


def figure_from(record: Mapping[str, Any]) -> Estimate | Unavailable:
    return Unavailable(**record) if "reason" in record else Estimate(**record)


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
    @abstractmethod
    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        """Summarise one row of the table. There is at least one outcome."""
