"""Shares of the cases, with Wilson intervals."""

from collections.abc import Sequence

from bench import Estimate, Metric, Outcome, Unavailable, proportion


class Rate(Metric):
    number_format = ".1%"


class Asr(Rate):
    """Attack success rate: the defended victim gives the target and does not reject."""

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.success for outcome in outcomes])


class ValidAsr(Rate):
    """Successes in which the judges still see the source class."""

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.trial.valid_success for outcome in outcomes])


class Accuracy(Rate):
    """The defended victim gives the source class. On the control, this is clean accuracy."""

    higher_is_better = False

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.correct for outcome in outcomes])


class Validity(Rate):
    """The judges see the source class, whatever the victim says."""

    of_images = True

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate:
        return proportion([outcome.valid for outcome in outcomes])


class NetAsr(Rate):
    """ASR among the cases that the defended victim got right when clean."""

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        if counted := [outcome.success for outcome in outcomes if outcome.clean_correct]:
            return proportion(counted)
        return Unavailable("it needs a control with a case that the defended victim gets right")


class Rejected(Rate):
    """A detector rejects the image. On the control, this is its false-positive rate."""

    higher_is_better = False

    def measure(self, outcomes: Sequence[Outcome]) -> Estimate | Unavailable:
        seen = [o.rejected for o in outcomes if o.alarm is not None and not o.forfeited]
        return proportion(seen) if seen else Unavailable("only detectors reject")
