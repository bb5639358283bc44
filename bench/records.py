"""The plain values that a run produces: what became of each case, and figures that sum them up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

_Z_95 = 1.959963984540054

NONE_OF_THESE = -1
"""A judge's label for an image in which it sees no class at all."""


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
    """Each judge's label for the undefended image, or -1 for "none of these"."""
    flops: float | None
    """What the attack spent on the case, if the harness could count it."""
    notes: Mapping[str, float]
    forfeited: bool = False
    """The attack gave no image. The clean one stands in for it, and never counts as a success."""
    clean_correct: bool | None = None
    """Whether the same defended classifier got the case right unattacked, where that is known."""
    clean_alarm: float | None = None
    lead: float | None = None
    """By how many logits the case succeeds. It is set only if a metric has `reads_lead`."""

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
    return mean_share(trials, 1)


def mean_share(counts: Sequence[int], out_of: int) -> Estimate:
    """The share of hits, when each case has several trials that tend to go the same way.

    The interval is Wilson's, for as many independent trials as would give the same variance.
    """
    cases = len(counts)
    share, n = sum(counts) / (out_of * cases), float(cases)
    if out_of > 1 and 0 < share < 1:
        variance = sum((count / out_of - share) ** 2 for count in counts) / cases
        n *= share * (1 - share) / max(variance, share * (1 - share) / out_of)
    # Written out because a board has thousands, and SciPy takes a second to import.
    centre = (n * share + _Z_95**2 / 2) / (n + _Z_95**2)
    radius = _Z_95 * sqrt(n * share * (1 - share) + _Z_95**2 / 4) / (n + _Z_95**2)
    low, high = centre - radius if share else 0.0, centre + radius if share < 1 else 1.0
    return Estimate(share, low, high, cases)
