"""The plain values that a run produces: what became of each case, and figures that sum them up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

_Z_95 = 1.959963984540054


def is_correct(prediction: int, alarm: float | None, source: int) -> bool:
    """Whether a classifier names the source class and no detector rejects the image."""
    return prediction == source and (alarm or 0) <= 0


class Trial(NamedTuple):
    """Whether a case fooled the victim, and whether its image kept its class."""

    success: bool
    valid: bool

    @property
    def valid_success(self) -> bool:
        return self.success and self.valid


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
        return is_correct(self.prediction, self.alarm, self.source)

    @property
    def valid(self) -> bool:
        return set(self.judged) == {self.source}

    @property
    def trial(self) -> Trial:
        return Trial(self.success, self.valid)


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


Figure = Estimate | Unavailable


def proportion(trials: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which stays inside [0, 1] and is not empty at 0% or 100%."""
    # Written out because a board has thousands, and SciPy takes a second to import.
    hits, n = sum(trials), len(trials)
    centre = (hits + _Z_95**2 / 2) / (n + _Z_95**2)
    radius = _Z_95 * sqrt(hits * (n - hits) / n + _Z_95**2 / 4) / (n + _Z_95**2)
    return Estimate(
        hits / n, centre - radius if hits else 0.0, centre + radius if hits < n else 1.0, n
    )
