"""The first part of a sampling path: stochastic steps, which a classifier may steer to a class."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Above this timestep, a predicted image is too vague for the guide to say anything useful.
_GUIDED_FROM = 600
# The mean and the standard deviation of the pixels of a usual photograph.
_BRIGHTNESS, _CONTRAST = 0.47, 0.2


@dataclass(frozen=True)
class LeadIn:
    timesteps: list[int]
    down_to: int
    """The timestep at which DDIM takes over."""
    guide: nn.Module | None
    guidance: float
    """How far the guide moves each step's noise, in standard deviations."""

    def noise(self, start: Tensor, t: int) -> Tensor:
        """The fresh noise of the step from t: the starting noise, shuffled and with signs flipped.

        The result is normal noise unrelated to the other steps'. Unlike a new draw, it leaves the
        whole path a function of the starting noise, as it is under DDIM.
        """
        random, count = torch.Generator().manual_seed(t), start[0].numel()
        order = torch.randperm(count, generator=random).to(start.device)
        signs = (2 * torch.randint(2, (count,), generator=random) - 1).to(start.device)
        return (start.flatten(1)[:, order] * signs).view_as(start)

    def push(self, predicted: Tensor, t: int, classes: Tensor | None) -> Tensor | float:
        """What to add to a step's noise so that the predicted sample moves towards its class."""
        if self.guide is None or classes is None or t > _GUIDED_FROM:
            return 0.0
        with torch.enable_grad():
            predicted = predicted.detach().requires_grad_()
            # Without this, the guide would be pleased by mere contrast and lurid colour.
            centred = predicted - predicted.mean((2, 3), keepdim=True)
            spread = centred.std((1, 2, 3), keepdim=True).clamp(min=1e-6)
            logits = self.guide(_BRIGHTNESS + _CONTRAST * centred / spread)
            loss = F.cross_entropy(logits, classes, reduction="sum")
            (gradient,) = torch.autograd.grad(loss, predicted)
        return -self.guidance * F.normalize(gradient.flatten(1), eps=1e-20).view_as(gradient)
