"""Algorithm 2: searching for the attribute weights that fool the victim."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, model_validator
from torch import Tensor

from bench import (
    Attack,
    Batch,
    BenchError,
    ClassifierSpec,
    Context,
    Output,
    Role,
    Stopping,
    Task,
    Terms,
    UnsupportedError,
    to_image,
    unknown,
)

from .editing import RULE, AttributeSettings, Timestep
from .sampler import Sampler, Start
from .training import AttributeTraining


@dataclass(frozen=True)
class _Search:
    """The state of the search for one case."""

    start: Start
    weights: Tensor
    optimizer: torch.optim.Adam


class SemDiff(Attack, AttributeSettings):
    """Edits a diffusion sample along several adversarially trained attributes."""

    passes: int = Field(40, ge=1)
    """K, the most passes through the sampler."""
    lambda1: float = Field(1.0, ge=0)
    """The weight of the auxiliary classifier's loss."""
    lambda2: float = Field(10.0, ge=0)
    """The weight of the penalty on |w|."""
    t_boost: Timestep = 200
    """Steps after editing and below this timestep add fresh noise. `lpips` is Asyrp's rule."""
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
        if task.generator.pipeline:
            raise UnsupportedError("it edits a pixel-space UNet, and this generator is latent")
        if self.reads_text:
            hub = None if self.clip_folder else self.clip.partition("@")[0]
            task.keep_from_judges(ClassifierSpec(hub=hub, folder=self.clip_folder))
        if not self.edited(task.generator.timesteps):
            raise BenchError(
                f"semdiff would edit nothing: no timestep lies from t_start={self.t_start} down "
                f"to t_edit={self.t_edit}. The task samples at {task.generator.timesteps}."
            )

    def terms(self, task: Task) -> Terms:
        return Terms(refills=True, takes_real_images=True)

    def budget(self, task: Task) -> Mapping[Role, float]:
        assert task.generator is not None
        edited = len(self.edited(task.generator.timesteps))
        sampled = sum(self.t_start is None or t <= self.t_start for t in task.generator.timesteps)
        looks = self.passes * 2 * (1 if self.guide == "image" else edited)
        steps = task.generator.steps + self.passes * (sampled + 1.5 * edited)
        return {"generator": steps, "victim": looks + self.passes, "auxiliary": looks}

    def preparation(self) -> AttributeTraining:
        return AttributeTraining(
            **self.model_dump(include=set(AttributeSettings.model_fields)),
            on_latent=self.guide == "latent",
            finds_boost=self.t_boost == RULE or None,
        )

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        t_boost = int(context.prepared["t_boost"]) if self.t_boost == "lpips" else self.t_boost
        sampler = Sampler(self, t_boost, context)
        return (self._line_search if self.single else self._optimise)(sampler, cases, context)

    def _optimise(self, sampler: Sampler, cases: Batch, context: Context) -> Iterator[Output]:
        def begin(cases: Batch) -> Iterator[_Search]:
            drawn = self.init_std * cases.randn(len(sampler.edited), len(self.attributes), 1, 1)
            for start, first in zip(sampler.starts(cases), drawn, strict=True):
                weights = first.repeat(1, 1, self.regions, self.regions).requires_grad_()
                adam = torch.optim.Adam([weights], self.lr, (self.momentum, 0.999))
                yield _Search(start, weights, adam)

        stopping = Stopping(cases, context, self.passes, begin)
        while cases := stopping.cases:
            searches = stopping.states
            weights = torch.stack([search.weights.detach() for search in searches]).requires_grad_()
            images = self._pass(sampler, cases, [s.start for s in searches], weights, context)
            # A pass reads each step's weights once, so updating them after it changes nothing.
            assert weights.grad is not None
            for search, gradient in zip(searches, weights.grad, strict=True):
                search.weights.grad = gradient
                search.optimizer.step()
            yield from stopping.offer(images, mean_weight=weights.abs().flatten(1).mean(1))

    def _pass(
        self, sampler: Sampler, cases: Batch, starts: list[Start], weights: Tensor, context: Context
    ) -> Tensor:
        """Sample once, leaving the gradient of Eq. 13 in `weights.grad`."""
        predictions = []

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

        images = sampler.sample(cases, starts, weights, on_edit)
        if self.guide == "image":
            # A change to any P_t is taken to reach the finished image unchanged.
            (gradient,) = torch.autograd.grad(classifier_loss(images.requires_grad_()), images)
            torch.autograd.backward(predictions, [gradient] * len(predictions))
        (self.lambda2 * weights.abs().mean((3, 4)).sum()).backward()
        return images

    def _line_search(self, sampler: Sampler, cases: Batch, context: Context) -> Iterator[Output]:
        chosen = [float(attribute == self.single) for attribute in self.attributes]
        unit = torch.tensor(chosen, device=context.device).expand(len(sampler.edited), -1)
        stopping = Stopping(cases, context, self.passes, sampler.starts)
        while cases := stopping.cases:
            sizes = self.line_step * (unit.new_tensor(stopping.taken) + 1)
            weights = (sizes[:, None, None] * unit)[..., None, None]
            images = sampler.sample(cases, stopping.states, weights)
            yield from stopping.offer(images, mean_weight=sizes.abs())
