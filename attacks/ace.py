"""ACE (Zhao, Liu and Larson): an adversarial colour filter."""

from collections.abc import Iterator, Mapping

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from bench import Attack, Batch, Context, Output, Role, Stopping, Task, clipped

from .gradients import shortfall


class Ace(Attack):
    """Passes each colour channel through a rising curve, and bends the three curves."""

    pieces: int = Field(64, ge=2, le=255)
    """How many straight pieces make a curve."""
    steps: int = Field(500, ge=1)
    """The most Adam steps."""
    lr: float = Field(0.01, gt=0)
    """Adam's learning rate."""
    penalty: float = Field(5.0, ge=0)
    """The weight of the curves' squared distance from a straight line."""

    def budget(self, task: Task) -> Mapping[Role, float]:
        return {"victim": 2 * self.steps}

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        even = 1 / self.pieces
        slopes = cases.clean.new_full((len(cases), 3, self.pieces), even).requires_grad_()
        optimizer = torch.optim.Adam([slopes], self.lr)
        stopping = Stopping(cases, context, self.steps)
        while cases := stopping.cases:
            rises = F.normalize(slopes[stopping.rows], p=1, dim=2)
            images = filtered(cases.clean, rises)
            logits = context.victim(images)
            loss = shortfall(logits, cases, context).sum()
            optimizer.zero_grad()
            (loss + self.penalty * (rises - even).square().sum()).backward()
            optimizer.step()
            slopes.detach().clamp_(min=0)
            yield from stopping.offer(images, logits)


def filtered(images: Tensor, rises: Tensor) -> Tensor:
    """`rises` is N × 3 × pieces: how far each curve climbs over each piece, 1 in all."""
    position = images.flatten(2) * rises.shape[2]
    piece = position.long().clamp(max=rises.shape[2] - 1)
    top = rises.cumsum(2).gather(2, piece)
    return clipped(top - (piece + 1 - position) * rises.gather(2, piece)).view_as(images)
