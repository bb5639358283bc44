"""Attacks bounded by a norm, through torchattacks, on each case's clean image."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from typing import Any, Self

import torch
import torchattacks
from pydantic import Field, model_validator
from torch import Tensor
from torch.overrides import TorchFunctionMode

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
    unknown,
)

from .gradients import cross_entropy_gain, unit_mean

# Left out: CW, FAB and DeepFool stop on the boundary, where rounding undoes them. AutoAttack and
# APGDT run too few steps or crash with few classes.
_OFFERED = (
    *("APGD", "BIM", "DIFGSM", "EOTPGD", "FFGSM", "NIFGSM", "PGDL2", "RFGSM"),
    *("SINIFGSM", "TIFGSM", "VMIFGSM", "VNIFGSM"),
)
# Their draws cannot be shared out among the cases of a batch.
_ONE_AT_A_TIME = ("APGD", "DIFGSM", "PGDL2", "RFGSM", "TIFGSM")


class _UniformPerCase(TorchFunctionMode):
    """Takes torchattacks' random starts from each case's own generator, not the global one."""

    def __init__(self, cases: Batch) -> None:
        super().__init__()
        self._generators = cases.generators

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.uniform_:
            return func(*args, **(kwargs or {}))
        batch, *bounds = args
        for row, generator in zip(batch, self._generators, strict=True):
            row.copy_(torch.empty(row.shape).uniform_(*bounds, generator=generator))
        return batch


class Baseline(Attack):
    """Its parameters are passed on to the torchattacks class of the same name."""

    def terms(self, task: Task) -> Terms:
        return Terms(batched=self._class().__name__ not in _ONE_AT_A_TIME)

    def budget(self, task: Task) -> Mapping[Role, float] | None:
        return None if isinstance(self, ByName) else {"victim": 2 * getattr(self, "steps", 1)}

    def generate(self, cases: Batch, context: Context) -> Tensor | Iterator[Output]:
        attack = self._class()(context.victim, **self._arguments())
        if cases.target is not None:
            with redirect_stdout(None):  # It announces the change of mode.
                attack.set_mode_targeted_by_function(lambda images, labels: cases.target)
        with _UniformPerCase(cases):
            images: Tensor = attack(cases.clean, cases.source)
        return images

    def _class(self) -> Any:
        return getattr(torchattacks, type(self).__name__.upper())

    def _arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name", "stop"}, exclude_none=True)


class Fgsm(Baseline):
    """One signed gradient step inside an ℓ∞ ball."""

    eps: float = Field(8 / 255, ge=0, le=1)
    """The ball's radius, for pixels in [0, 1]. It may be written 8/255."""
    stop: bool | None = None
    """Stop each case at the task's margin, as the unrestricted attacks do."""

    def terms(self, task: Task) -> Terms:
        return Terms(refills=bool(self.stop))

    def generate(self, cases: Batch, context: Context) -> Tensor | Iterator[Output]:
        return (
            self._until_the_margin(cases, context)
            if self.stop
            else super().generate(cases, context)
        )

    def _until_the_margin(self, cases: Batch, context: Context) -> Iterator[Output]:
        """torchattacks' own steps, written out because its loops cannot let one case go."""
        x, velocity = self._start(cases), torch.zeros_like(cases.clean)
        # The first round looks at the start, and each later one at one more step.
        stopping = Stopping(cases, context, getattr(self, "steps", 1) + 1)
        while cases := stopping.cases:
            rows = stopping.rows
            images = x[rows]
            direction, logits = self._direction(images, cases, context)
            x[rows], velocity[rows] = self._step(images, velocity[rows], direction, cases)
            yield from stopping.offer(images, logits)

    def _direction(
        self, images: Tensor, cases: Batch, context: Context
    ) -> tuple[Tensor, Tensor | None]:
        """Which way to move, and the victim's logits for the images if finding it gave them."""
        logits = context.victim(images := images.detach().requires_grad_())
        (gradient,) = torch.autograd.grad(cross_entropy_gain(logits, cases).sum(), images)
        return unit_mean(gradient), logits

    def _step(
        self, x: Tensor, velocity: Tensor, direction: Tensor, cases: Batch
    ) -> tuple[Tensor, Tensor]:
        velocity = getattr(self, "decay", 0) * velocity + direction
        change = x + getattr(self, "alpha", self.eps) * velocity.sign() - cases.clean
        return (cases.clean + change.clamp(-self.eps, self.eps)).clamp(0, 1), velocity

    def _start(self, cases: Batch) -> Tensor:
        return cases.clean.clone()


class Iterative(Fgsm):
    alpha: float = Field(2 / 255, gt=0, le=1)
    """The step size."""
    steps: int = Field(10, ge=1)
    """How many steps. Without `stop`, all are taken even after success."""


class Pgd(Iterative):
    """Projected gradient descent from a random start inside an ℓ∞ ball."""

    def _start(self, cases: Batch) -> Tensor:
        with _UniformPerCase(cases):
            return (
                cases.clean + torch.empty_like(cases.clean).uniform_(-self.eps, self.eps)
            ).clamp(0, 1)


class MiFgsm(Iterative):
    """Signed gradient steps with momentum inside an ℓ∞ ball."""

    decay: float = Field(1.0, ge=0)
    """The momentum."""


class ByName(Baseline):
    """Another attack of torchattacks: torchattacks:name=BIM."""

    name: str
    """Its class name, in any letter case."""
    eps: float | None = Field(None, ge=0)
    """The ball's radius. This and the next two default to torchattacks' own values."""
    alpha: float | None = Field(None, gt=0)
    """The step size."""
    steps: int | None = Field(None, ge=1)
    """How many steps."""

    @model_validator(mode="after")
    def _is_offered_and_takes_the_arguments(self) -> Self:
        if self.name.upper() not in _OFFERED:
            raise unknown("torchattacks name", self.name, _OFFERED)
        if unused := self._arguments().keys() - inspect.signature(self._class()).parameters:
            raise ValueError(f"{self.name} takes no {' and no '.join(sorted(unused))}")
        return self

    def check(self, task: Task) -> None:
        if self.name.upper() == "APGD" and task.targets != "none":
            raise UnsupportedError("APGD has no targeted mode. Add :targets=none to the task")

    def _class(self) -> Any:
        return getattr(torchattacks, self.name.upper())
