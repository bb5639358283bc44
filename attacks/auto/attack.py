"""Runs the suite's members in turn, each on the cases that are still standing."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import floor

import torch
from pydantic import Field
from torch import Tensor

from bench import Attack, Batch, Context, Decision, Output, Role, Task, Terms

from ..gradients import cross_entropy_gain
from .apgd import apgd
from .best import BestImages
from .square import square

_TRANSFER_STEPS = 20


class Auto(Attack):
    """APGD with two losses, transfer and Square. It is the attack to test a defense with."""

    eps: float = Field(8 / 255, ge=0, le=1)
    """The ball's radius, for pixels in [0, 1]. It is rounded down to whole levels of 255."""
    steps: int = Field(100, ge=1)
    """The steps of each run of APGD."""
    rivals: int = Field(9, ge=1)
    """Untargeted, the margin loss runs towards this many of the likeliest wrong classes."""
    queries: int = Field(5000, ge=0)
    """The most queries of Square for each case."""
    patient: bool = False
    """Spend every step and query on a case, even if it gains too slowly to be broken by them."""

    def terms(self, task: Task) -> Terms:
        return Terms(attends=True)

    def budget(self, task: Task) -> Mapping[Role, float]:
        runs = 1 + (min(self.rivals, len(task.classes) - 1) if task.targets == "none" else 1)
        return {"victim": 2 * runs * self.steps + self.queries}

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        best, members = BestImages(cases, context), list(self._members(cases, context))
        for done, (member, uses_gradient) in enumerate(members, 1):
            if best.standing:
                member(best, floor(255 * self.eps + 1e-6) / 255)
            context.report(done / len(members))
            yield from best.finish(
                everything=done == len(members), without_gradient=not uses_gradient
            )

    def _members(
        self, cases: Batch, context: Context
    ) -> Iterator[tuple[Callable[[BestImages, float], None], bool]]:
        """Yields each member, and whether it follows the defense's own gradient."""
        run = partial(apgd, classifier=context.stand_in, steps=self.steps)
        yield partial(run, gain=_cross_entropy), True
        gives_up = not (self.patient or context.spends_budget)
        run = partial(run, gives_up=gives_up)
        if cases.target is None:
            likeliest = context.decide(cases.clean).logits.scatter(
                1, cases.source[:, None], -torch.inf
            )
            rivals = likeliest.argsort(dim=1, descending=True, stable=True)[:, :-1][
                :, : self.rivals
            ]
            for rival in rivals.T.tolist():
                yield (
                    partial(run, gain=partial(_margin, dict(zip(cases.index, rival, strict=True)))),
                    True,
                )
        else:
            yield partial(run, gain=partial(_margin, None)), True
        if context.adaptive:
            yield partial(_transfer, context), False
        yield (
            partial(square, classifier=context.stand_in, queries=self.queries, gives_up=gives_up),
            False,
        )


def _cross_entropy(decision: Decision, cases: Batch) -> Tensor:
    return cross_entropy_gain(cases.with_alarm_in_logits(decision), cases)


def _margin(rivals: Mapping[int, int] | None, decision: Decision, cases: Batch) -> Tensor:
    """The target's lead, or the lead over the source class of each case's rival class."""
    if rivals is None:
        lead = cases.lead(decision.logits)
    else:
        rows, rival = range(len(cases)), [rivals[case] for case in cases.index]
        lead = decision.logits[rows, rival] - decision.logits[rows, cases.source]
    if decision.alarm is None:
        return lead
    # A smooth minimum, so that the steps go to whichever of the two conditions is further off.
    return -torch.logaddexp(-lead, decision.alarm)


def _transfer(context: Context, best: BestImages, eps: float) -> None:
    """Attacks the undefended victim, and tries every step's image on the defense."""
    undefended = context.undefended
    apgd(
        best, eps, lambda x: Decision(undefended(x)), _TRANSFER_STEPS, _cross_entropy, trusted=False
    )
