"""AdvDiff (Dai, Liang and Xiao): the victim guides the sampler and its starting noise."""

from collections.abc import Iterable, Iterator, Mapping

import torch
from pydantic import Field
from torch import Tensor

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
        # A stochastic lead-in forgets the starting noise, so the sample after it is moved instead.
        top = max(generator.ddim_from, guided[0])

        def unguided(start: Tensor, cases: Batch) -> Tensor:
            return context.generator_for(cases).plain(top).sample(start, self.t_start)

        def begin(new: Batch) -> Iterable[tuple[Tensor, Tensor]]:
            start = context.clean_path(new, top)
            x = unguided(start, new) if generator.lead_in else context.clean_path(new, self.t_start)
            return zip(start.clone(), x, strict=True)

        stopping = Stopping(cases, context, self.passes, begin)
        while cases := stopping.cases:
            # A first pass joins the clean path. Later ones sample from the moved noise.
            start, x = map(torch.stack, zip(*stopping.states, strict=True))
            if again := [position for position, taken in enumerate(stopping.taken) if taken]:
                context.attend(cases[again])
                x[again] = unguided(start[again], cases[again])
                context.attend(cases)
            for t in guided:
                x = self.reverse_step(x, t, cases, context)
                scale = (
                    self.s_ddim if self.sampler == "ddim" else self.s_ddpm * generator.sigma(t) ** 2
                )
                x = x + scale * towards_goal(x, cases, context)[0]
            x = self.reverse_step(x, last, cases, context)

            gradient, logits, images = towards_goal(x, cases, context)
            for (own_start, _), own_gradient in zip(stopping.states, gradient, strict=True):
                own_start += self.a * own_gradient
            yield from stopping.offer(images, logits)
