"""AdvDiff (Dai, Liang and Xiao): the victim guides the sampler and its starting noise."""

from collections.abc import Iterator, Mapping

import torch
from pydantic import Field

from bench import Batch, Context, Output, Role, Stopping, Task

from .gradients import towards_goal
from .guided import Guided


class AdvDiff(Guided):
    """Guides the late sampling steps, and the starting noise, with the victim's gradient."""

    s_ddim: float = Field(1.0, ge=0)
    """The guidance scale of a DDIM step: x += s ∇ log p."""
    s_ddpm: float = Field(0.7, ge=0)
    """The guidance scale of a DDPM step: x += s σ² ∇ log p."""
    a: float = Field(0.5, ge=0)
    """The guidance scale of the starting noise, after each pass that fails."""
    passes: int = Field(5, ge=1)
    """K, the most passes through the sampler."""

    def budget(self, task: Task) -> Mapping[Role, float]:
        assert task.generator is not None
        looks = 2 * len(self.window(task.generator.timesteps))
        return {"generator": self.passes * task.generator.steps, "victim": self.passes * looks}

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        generator = context.generator
        *guided, last = self.window(generator.timesteps)
        start = generator.start(cases.noise).clone()
        stopping = Stopping(
            cases, context, self.passes, lambda new: context.clean_path(new, self.t_start)
        )
        while cases := stopping.cases:
            # A first pass joins the clean path. Later ones sample from the moved noise.
            x = torch.stack(stopping.states)
            if again := [position for position, taken in enumerate(stopping.taken) if taken]:
                context.attend(cases[again])
                moved = start[stopping.rows][again]
                x[again] = generator.given(cases.source[again]).sample(moved, self.t_start)
                context.attend(cases)
            for t in guided:
                x = self.reverse_step(generator, x, t, cases)
                scale = (
                    self.s_ddim if self.sampler == "ddim" else self.s_ddpm * generator.sigma(t) ** 2
                )
                x = x + scale * towards_goal(x, cases, context)[0]
            x = self.reverse_step(generator, x, last, cases)

            gradient, logits, images = towards_goal(x, cases, context)
            start[stopping.rows] += self.a * gradient
            yield from stopping.offer(images, logits)
