"""Shares of the cases, with Wilson intervals."""

from collections.abc import Sequence

from bench import Estimate, Metric, Outcome

from .intervals import proportion


class Rate(Metric):
    number_format = ".1%"


class Asr(Rate):
    """Attack success rate: the defended victim gives the target and does not reject."""

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.success for outcome in outcomes])


class ValidAsr(Rate):
    """Successes in which the judges still see the source class."""

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.success and outcome.valid for outcome in outcomes])


class Accuracy(Rate):
    """The defended victim gives the source class. On the control, this is clean accuracy."""

    higher_is_better = False

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.correct for outcome in outcomes])


class Validity(Rate):
    """The judges see the source class, whatever the victim says."""

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.valid for outcome in outcomes])
