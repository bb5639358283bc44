"""Randomised smoothing's majority vote (Cohen, Rosenfeld and Kolter), with no certificate."""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from bench import Context, Decision, Defended, clipped

from .randomised import Randomised


class Smoothing(Randomised):
    """Answers with the class that the victim gives most often under Gaussian noise."""

    sigma: float = Field(0.12, gt=0, le=2)
    """The noise's standard deviation, for pixels in [0, 1]."""
    votes: int = Field(16, ge=1, le=10_000)
    """How many noisy copies vote."""

    def defend(self, classifier: Defended, context: Context) -> Defended:
        voter = self.stand_in(classifier, context)

        def elected(images: Tensor) -> Decision:
            ballots = [voter(images) for _ in range(self.votes)]
            beliefs = torch.stack([ballot.logits.softmax(1) for ballot in ballots])
            counts = F.one_hot(beliefs.argmax(2), beliefs.shape[2]).sum(0)
            alarms = [ballot.alarm for ballot in ballots if ballot.alarm is not None]
            # The mean belief adds less than one vote, so it only breaks ties.
            logits = (counts + 0.5 * beliefs.mean(0) + 0.25).log()
            return Decision(logits, torch.stack(alarms).median(0).values if alarms else None)

        return elected

    def stand_in(self, classifier: Defended, context: Context) -> Defended:
        """One voter. Votes have no gradient, and the harness averages over several draws."""
        return lambda x: classifier(clipped(x + self.sigma * context.randn(x, 1)[0]))
