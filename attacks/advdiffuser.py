"""AdvDiffuser (Chen, Gao, Zhao, Ye and Xu): PGD inside the reverse process."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from bench import Batch, Context, Output, Role, Stopping, Task, UnsupportedError, to_sample

from .gradients import grad_cam, towards_goal, unit_length
from .guided import Guided


class AdvDiffuser(Guided):
    """Runs a few PGD steps after each late sampling step."""

    t_start: int = Field(399, ge=0)
    """The noisiest timestep that is attacked. Those above it follow the clean DDIM path."""
    sampler: Literal["ddim", "ddpm"] = "ddpm"
    """How the attacked steps are taken: without fresh noise, or with it."""
    norm: Literal["l2", "linf"] = "l2"
    """The norm of the ball that PGD stays in."""
    radius: float = Field(0.4, ge=0)
    """The ball's radius, in multiples of the step's β."""
    steps: int = Field(25, ge=1)
    """The most PGD steps after each sampling step."""
    passes: int = Field(1, ge=1)
    """The most passes. Under DDPM, each draws fresh noise."""
    inpaint: bool = False
    """Keep the clean image where Grad-CAM finds the object, and attack the rest."""

    @property
    def version(self) -> int:  # type: ignore[override]
        """Only inpainting has changed, so the other cached images stay good."""
        return 2 if self.inpaint else 1

    def check(self, task: Task) -> None:
        super().check(task)
        if self.inpaint and task.generator and task.generator.pipeline:
            raise UnsupportedError("inpaint=true blends pixels, and this generator is latent")

    def budget(self, task: Task) -> Mapping[Role, float]:
        assert task.generator is not None
        attacked = self.passes * len(self.window(task.generator.timesteps))
        return {"generator": task.generator.steps + attacked, "victim": 2 * attacked * self.steps}

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        def begin(cases: Batch) -> Iterable[tuple[Tensor, ...]]:
            kept = [grad_cam(context.undefended, cases.clean, cases.source)] if self.inpaint else []
            return zip(context.clean_path(cases, self.t_start), *kept, strict=True)

        generator = context.generator
        # A real image takes no fresh noise, so a second pass would repeat the first.
        stopping = Stopping(cases, context, 1 if cases.real else self.passes, begin)
        while cases := stopping.cases:
            x, *keep = map(torch.stack, zip(*stopping.states, strict=True))
            for t in self.window(generator.timesteps):
                x = self.reverse_step(x, t, cases, context)
                free = 1 - keep[0] if keep else x.new_ones(len(x), 1, 1, 1)
                if keep:
                    noise = cases.noise if cases.real else cases.randn(*x.shape[1:])
                    reference = generator.diffuse(to_sample(cases.clean), generator.after(t), noise)
                    x = torch.lerp(x, reference, keep[0])
                x = self._pgd(x, free, self.radius * generator.beta(t), cases, context)
            yield from stopping.offer(context.generator_for(cases).image(x))

    def _pgd(
        self, x: Tensor, free: Tensor, radius: float, cases: Batch, context: Context
    ) -> Tensor:
        """Each case steps until it leads by the margin. The steps could cross the ball's width.

        Inpainting lets only the share `free` of the change through, so the victim is shown that.
        """
        step, delta, rows = 2 * radius / self.steps, torch.zeros_like(x), list(range(len(x)))
        for _ in range(self.steps):
            context.attend(running := cases[rows])
            gradient, logits, _ = towards_goal((x + free * delta)[rows], running, context)
            gradient = free[rows] * gradient
            short = (running.lead(logits) < context.margin) | context.spends_budget
            rows = [row for row, is_short in zip(rows, short.tolist(), strict=True) if is_short]
            if not rows:
                break
            if self.norm == "linf":
                delta[rows] = (delta[rows] + step * gradient[short].sign()).clamp(-radius, radius)
            else:
                delta[rows] = (delta[rows] + step * unit_length(gradient[short])).renorm(
                    2, 0, radius
                )
        context.attend(cases)
        return x + free * delta
