"""TMDI (Zhao, Liu and Larson): translation, momentum and input diversity, for transfer."""

from collections.abc import Iterator
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from bench import Batch, Context, Output

from .baselines import MiFgsm
from .gradients import cross_entropy_gain, unit_mean

_CANVAS = 330 / 299


class Tmdi(MiFgsm):
    """The usual baseline for transfer: MI-FGSM on randomly resized images, with smoothed steps."""

    eps: float = Field(16 / 255, ge=0, le=1)
    """The ball's radius, for pixels in [0, 1]. It may be written 16/255."""
    steps: int = Field(300, ge=1)
    """How many steps. Without `stop`, all are taken even after success."""
    loss: Literal["ce", "logit"] = "ce"
    """Cross-entropy, or the bare logit, whose gradient does not vanish as the attack succeeds."""
    diversity: float = Field(0.7, ge=0, le=1)
    """The chance that a step looks at the image resized and padded."""
    kernel: int = Field(5, ge=1, le=31)
    """The side of the Gaussian that smooths the gradient."""
    keep_size: bool = True
    """Scale the padded image back down, which any victim takes. The authors do not."""

    def generate(self, cases: Batch, context: Context) -> Tensor | Iterator[Output]:
        if self.stop:
            return self._until_the_margin(cases, context)
        x, velocity = cases.clean, torch.zeros_like(cases.clean)
        for step in range(self.steps):
            x, velocity = self._step(x, velocity, self._direction(x, cases, context)[0], cases)
            context.report((step + 1) / self.steps)
        return x

    def _direction(self, images: Tensor, cases: Batch, context: Context) -> tuple[Tensor, None]:
        images = images.detach().requires_grad_()
        draws = torch.special.ndtr(cases.randn(4)).tolist()
        views = [self._view(image, *own) for image, own in zip(images, draws, strict=True)]
        gain = images.new_zeros(())
        for shape in dict.fromkeys(view.shape for view in views):
            rows = [row for row, view in enumerate(views) if view.shape == shape]
            context.attend(alike := cases[rows])
            gain = gain + self._gain(context.victim(torch.stack([views[r] for r in rows])), alike)
        context.attend(cases)
        gradient = self._smoothed(torch.autograd.grad(gain, images)[0])
        return unit_mean(gradient) if self.loss == "ce" else gradient, None

    def _gain(self, logits: Tensor, cases: Batch) -> Tensor:
        if self.loss == "ce":
            return cross_entropy_gain(logits, cases).sum()
        goal, sign = (cases.source, -1) if cases.target is None else (cases.target, 1)
        return sign * logits.gather(1, goal[:, None]).sum()

    def _view(
        self, image: Tensor, coin: float, growth: float, across: float, down: float
    ) -> Tensor:
        """The image itself, or enlarged and put on a black canvas. The draws are from 0 to 1."""
        if coin >= self.diversity:
            return image
        side = image.shape[-1]
        canvas = round(side * _CANVAS)
        room = canvas - side - int(growth * (canvas - side))
        left, top = int(across * room), int(down * room)
        enlarged = F.interpolate(image[None], canvas - room, mode="nearest")
        padded = F.pad(enlarged, (left, room - left, top, room - top))
        return (F.interpolate(padded, side, mode="bilinear") if self.keep_size else padded)[0]

    def _smoothed(self, gradient: Tensor) -> Tensor:
        """The kernel spans three standard deviations to each side."""
        bell = (-(torch.linspace(-3, 3, self.kernel, device=gradient.device) ** 2) / 2).softmax(0)
        return F.conv2d(gradient, bell.outer(bell).expand(3, 1, -1, -1), padding="same", groups=3)
