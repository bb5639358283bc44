"""UGAN (Song, Shu, Kushman and Ermon): a search in the latent space of a conditional GAN."""

from collections.abc import Iterator, Mapping
from math import sqrt
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from bench import (
    Attack,
    Batch,
    Context,
    Output,
    Role,
    Stopping,
    Task,
    Terms,
    UnsupportedError,
    clipped,
)

from .gradients import unit_length


class Ugan(Attack):
    """Searches a class-conditional GAN for an image that the victim misreads."""

    start: Literal["random", "projected"] = "random"
    """Begin at a random latent, or at the one that best redraws the case's clean image."""
    steps: int = Field(1000, ge=0)
    """Gradient steps from each start. 0 gives the GAN's unattacked sample."""
    restarts: int = Field(0, ge=0)
    """How many times a case that has failed begins again from a fresh latent."""
    lr: float = Field(1 / 64, gt=0)
    """The step size for each case: the original's 1, on a mean over 64 images."""
    lambda1: float = Field(100.0, ge=0)
    """The weight of the penalty on leaving the start."""
    lambda2: float = Field(100.0, ge=0)
    """The weight of the auxiliary classifier's loss. With 0, its consent is not needed either."""
    eps: float = Field(0.1, ge=0)
    """How far each latent coordinate moves without penalty."""
    jitter: float = Field(0.01, ge=0)
    """The variance of the noise added to the first step. It decays as step^-0.55."""
    eps_attack: float = Field(0.0, ge=0, le=1)
    """Above 0, the noise-augmented variant: pixels in [0, 1] may also move by this much."""
    projection_steps: int = Field(200, ge=1)
    """Adam steps of the projection."""

    def uses(self) -> set[Role]:
        if not self.steps:
            return {"gan"}
        return {"gan", "victim", "auxiliary"} if self.lambda2 else {"gan", "victim"}

    def check(self, task: Task) -> None:
        if task.inverts:
            raise UnsupportedError("it draws its own images, and cannot start from a real one")

    def terms(self, task: Task) -> Terms:
        control = {"steps": "0"} if self.steps else None
        paired = self.start == "projected"
        return Terms(refills=bool(self.steps), attends=True, paired=paired, control=control)

    def budget(self, task: Task) -> Mapping[Role, float]:
        searched = 2 * self.steps * (1 + self.restarts)
        projected = 2 * self.projection_steps * (1 + self.restarts) * (self.start == "projected")
        return {"gan": 1 + searched + projected, "victim": searched, "auxiliary": searched}

    def generate(self, cases: Batch, context: Context) -> Tensor | Iterator[Output]:
        if self.steps:
            return self._search(cases, context)
        samples: Tensor = context.gan(self._starts(cases, context), cases.source)
        return samples

    def _search(self, cases: Batch, context: Context) -> Iterator[Output]:
        rounds = self.steps * (1 + self.restarts)
        stopping = Stopping(cases, context, rounds, lambda new: self._starts(new, context))
        starts = torch.zeros(len(cases), context.gan_latent, device=context.device)
        latents, taus = starts.clone(), torch.zeros_like(cases.clean)
        while cases := stopping.cases:
            rows, steps = stopping.rows, [taken % self.steps for taken in stopping.taken]
            for at in (at for at, step in enumerate(steps) if step == 0):
                start = (
                    self._starts(cases[[at]], context)[0]
                    if stopping.taken[at]
                    else stopping.states[at]
                )
                starts[rows[at]], latents[rows[at]], taus[rows[at]] = start, start, 0
            z, tau = latents[rows].requires_grad_(), taus[rows].requires_grad_()

            drawn = context.gan(z, cases.source)
            images = clipped(drawn + self.eps_attack * tau.tanh())
            logits, doubted = context.victim(images), None
            drift = ((z - starts[rows]) ** 2 - self.eps**2).relu().mean(1).sum()
            loss = cases.loss(logits) + self.lambda1 * drift
            if self.lambda2:
                opinion = context.auxiliary(drawn)
                loss = loss + self.lambda2 * F.cross_entropy(opinion, cases.source, reduction="sum")
                doubted = opinion.argmax(1) != cases.source

            z_gradient, tau_gradient = torch.autograd.grad(loss, [z, tau])
            spread = z.new_tensor([sqrt(self.jitter / (1 + step) ** 0.55) for step in steps])
            noise = spread[:, None] * cases.randn(context.gan_latent)
            latents[rows] -= self.lr * z_gradient + noise
            taus[rows] -= unit_length(tau_gradient)
            yield from stopping.offer(images, logits, held=doubted)

    def _starts(self, cases: Batch, context: Context) -> Tensor:
        z = cases.randn(context.gan_latent)
        if self.start == "projected":
            optimizer = torch.optim.Adam([z.requires_grad_()], lr=0.1)
            for _ in range(self.projection_steps):
                error = (context.gan(z, cases.source) - cases.clean).square().mean((1, 2, 3))
                optimizer.zero_grad()
                # The second term keeps z where the GAN was trained.
                (error + 0.003 * z.square().mean(1)).sum().backward()
                optimizer.step()
        return z.detach()
