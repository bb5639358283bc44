"""Algorithm 2: searching for the attribute weights that fool the victim."""

from collections.abc import Iterator
from typing import Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, model_validator
from torch import Tensor

from bench import (
    Attack,
    Batch,
    BenchError,
    Context,
    Output,
    Role,
    Stopping,
    Task,
    to_image,
    unknown,
)

from .editing import AttributeSettings
from .sampler import Sampler
from .training import AttributeTraining


class SemDiff(Attack, AttributeSettings):
    """Edits a diffusion sample along several adversarially trained attributes."""

    passes: int = Field(40, ge=1)
    """K, the most passes through the sampler."""
    lambda1: float = Field(1.0, ge=0)
    """The weight of the auxiliary classifier's loss."""
    lambda2: float = Field(10.0, ge=0)
    """The weight of the penalty on |w|."""
    t_boost: int = Field(200, ge=0)
    """Steps after editing and below this timestep add fresh noise."""
    guide: Literal["prediction", "latent", "image"] = "prediction"
    """Where the classifiers' gradient is taken: at P_t, at x_t, or at the pass's finished image."""
    regions: int = Field(1, ge=1, le=64)
    """Each weight is a smooth map of regions × regions values. 1 edits the image evenly."""
    init_std: float = Field(1.0, ge=0)
    """The standard deviation of the first weights."""
    lr: float = Field(0.05, gt=0)
    """Adam's learning rate for the weights."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """Adam's β₁."""
    single: str | None = None
    """Use only this attribute, raising its weight by line search."""
    line_step: float = 0.1
    """What the line search adds in each pass. It may be negative."""

    @model_validator(mode="after")
    def _single_is_trained(self) -> Self:
        if self.single and self.single not in self.attributes:
            raise unknown("attribute", self.single, self.attributes)
        return self

    def uses(self) -> set[Role]:
        guided = self.lambda1 and not self.single
        return {"generator", "victim", "auxiliary"} if guided else {"generator", "victim"}

    def check(self, task: Task) -> None:
        assert task.generator is not None
        if not self.edited(task.generator.timesteps):
            raise BenchError(
                f"semdiff would edit nothing: no timestep lies from t_start={self.t_start} down "
                f"to t_edit={self.t_edit}. The task samples at {task.generator.timesteps}."
            )

    def preparation(self) -> AttributeTraining:
        settings = self.model_dump(include=set(AttributeSettings.model_fields))
        return AttributeTraining(**settings, on_latent=self.guide == "latent")

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        sampler = Sampler(self, self.t_boost, cases, context)
        search = self._line_search if self.single else self._optimise
        return search(sampler, Stopping(cases, context, self.passes), context)

    def _optimise(self, sampler: Sampler, stopping: Stopping, context: Context) -> Iterator[Output]:
        shape = (len(sampler.edited), len(self.attributes), 1, 1)
        weights = self.init_std * stopping.cases.randn(*shape)
        weights = weights.repeat(1, 1, 1, self.regions, self.regions).requires_grad_()
        # Adam works on each number alone, so one optimiser keeps the cases independent.
        optimizer = torch.optim.Adam([weights], self.lr, (self.momentum, 0.999))
        while stopping.cases:
            optimizer.zero_grad()
            running = weights[stopping.rows].detach().requires_grad_()
            images = self._pass(sampler, stopping, running, context)
            weights[stopping.rows].backward(running.grad)
            yield from stopping.offer(images, mean_weight=running.abs().flatten(1).mean(1))
            # A pass reads each step's weights once, so updating them after it changes nothing.
            optimizer.step()

    def _pass(
        self, sampler: Sampler, stopping: Stopping, weights: Tensor, context: Context
    ) -> Tensor:
        """Sample once, leaving the gradient of Eq. 13 in `weights.grad`."""
        cases, predictions = stopping.cases, []

        def classifier_loss(images: Tensor) -> Tensor:
            loss = cases.loss(context.victim(images))
            if self.lambda1:
                logits = context.auxiliary(images)
                loss = loss + self.lambda1 * F.cross_entropy(logits, cases.source, reduction="sum")
            return loss

        def on_edit(predicted: Tensor, x: Tensor) -> None:
            if self.guide == "image":
                predictions.append(to_image(predicted))
            else:
                classifier_loss(to_image(x if self.guide == "latent" else predicted)).backward()

        images = sampler.sample(cases, stopping.rows, weights, on_edit)
        if self.guide == "image":
            # A change to any P_t is taken to reach the finished image unchanged.
            (gradient,) = torch.autograd.grad(classifier_loss(images.requires_grad_()), images)
            torch.autograd.backward(predictions, [gradient] * len(predictions))
        (self.lambda2 * weights.abs().mean((3, 4)).sum()).backward()
        return images

    def _line_search(
        self, sampler: Sampler, stopping: Stopping, context: Context
    ) -> Iterator[Output]:
        chosen = [float(attribute == self.single) for attribute in self.attributes]
        unit = torch.tensor(chosen, device=context.device).view(-1, 1, 1)
        while cases := stopping.cases:
            weight = self.line_step * (stopping.round + 1)
            weights = (weight * unit).expand(len(cases), len(sampler.edited), -1, -1, -1)
            images = sampler.sample(cases, stopping.rows, weights)
            yield from stopping.offer(images, mean_weight=torch.full((len(cases),), abs(weight)))
