"""A defended victim as an adaptive attack meets it."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import BenchError
from .batch import Batch
from .decision import Defended


@dataclass
class Adaptive:
    real: Defended
    stand_in: Defended
    draws: int
    cases: Batch = field(init=False)
    """The batch under attack. Against a detector it holds one case, whose goal the alarm joins."""


class StandIn(nn.Module):
    """Gives plain logits, so that any attack on a classifier becomes an attack on the defense."""

    def __init__(self, adaptive: Adaptive, victim: nn.Module) -> None:
        super().__init__()
        self.adaptive = adaptive
        # Attack libraries look at a model's parameters to find its device.
        self.victim = victim

    def forward(self, images: Tensor) -> Tensor:
        draws, cases = max(self.adaptive.draws, 1), self.adaptive.cases
        decision = self.adaptive.stand_in(images.repeat(draws, 1, 1, 1))
        logits = decision.logits
        if images.requires_grad and torch.is_grad_enabled() and not logits.requires_grad:
            raise BenchError(
                "The defense passes no gradient, so --adaptive would overstate it. Give it a "
                "stand_in(), or subclass bench.Transform, which has one."
            )
        if decision.alarm is not None:
            # An alarm lowers the target's logit, or raises the source's.
            goal, sign = (cases.source, 1) if cases.target is None else (cases.target, -1)
            logits = logits + sign * F.softplus(decision.alarm)[:, None] * F.one_hot(
                goal, logits.shape[1]
            )
        return logits.reshape(draws, len(images), -1).mean(0)
