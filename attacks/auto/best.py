"""Keeps each case's best image so far, as the real defense rates it."""

from collections.abc import Iterator

import torch
from torch import Tensor

from bench import Batch, Context, Decision, Output

# A stand-in's rating may be off by this much, from rounding alone.
_DOUBT = 0.1


class BestImages:
    def __init__(self, cases: Batch, context: Context) -> None:
        self.cases, self._context = cases, context
        self.standing = list(range(len(cases)))
        """The rows of the cases that no member has broken."""
        self._images = cases.clean.clone()
        self._ratings = self._real_ratings(self.standing, cases.clean)
        # One lucky draw proves nothing against a randomised defense.
        self._broken_above = context.margin if context.adaptive and context.adaptive.draws else 1e-3

    def attend(self, rows: list[int]) -> Batch:
        self._context.attend(cases := self.cases[rows])
        return cases

    def offer(self, rows: list[int], images: Tensor, guess: Tensor | None = None) -> None:
        """Keeps the images that are better. A `guess` at their ratings spares looks at failures."""
        hopeful = (
            torch.ones(len(rows))
            if guess is None
            else guess > self._ratings[rows].clamp(min=0) - _DOUBT
        )
        if not (positions := hopeful.nonzero()[:, 0].tolist()):
            return
        running, rows, images = rows, [rows[at] for at in positions], images[positions]
        ratings = self._real_ratings(rows, images)
        self.attend(running)
        better = ratings > self._ratings[rows]
        self._images[rows] = torch.where(better[:, None, None, None], images, self._images[rows])
        self._ratings[rows] = ratings.maximum(self._ratings[rows])

    def unfinished(self, rows: list[int], at_margin: bool) -> list[int]:
        """The positions among the rows of cases that are short of the margin, or else unbroken."""
        needed = max(self._context.margin if at_margin else 0, self._broken_above)
        return (self._ratings[rows] < needed).nonzero()[:, 0].tolist()

    def finish(self, everything: bool, without_gradient: bool) -> Iterator[Output]:
        """Yields the cases that the last member broke, and after the last member all the rest."""
        left = [self.standing[at] for at in self.unfinished(self.standing, at_margin=False)]
        for row in (row for row in self.standing if everything or row not in left):
            notes = {"without_gradient": float(without_gradient and row not in left)}
            yield Output(self.cases.index[row], self._images[row], notes)
        self.standing = left

    def _real_ratings(self, rows: list[int], images: Tensor) -> Tensor:
        """Against a randomised defense, the worst of several draws."""
        draws = self._context.adaptive.draws if self._context.adaptive else 0
        cases = self.attend(rows)
        decisions = (self._context.decide(images) for _ in range(max(draws, 1)))
        return torch.stack([rating(each, cases) for each in decisions]).amin(0)


def rating(decision: Decision, cases: Batch) -> Tensor:
    """Each image's lead, or a negative number if a detector rejects it."""
    lead = cases.lead(decision.logits.detach())
    if (alarm := decision.alarm) is None:
        return lead
    return torch.where(alarm > 0, lead.clamp(max=0) - alarm.detach(), lead)
