"""AdvDiff (Dai, Liang and Xiao): the victim guides the sampler and its starting noise."""

from collections.abc import Iterator

from pydantic import Field

from bench import Batch, Context, Output, Stopping, to_image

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

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        generator, victim = context.generator, context.victim
        *guided, last = self.window(generator.timesteps)
        start = cases.noise.clone()
        stopping = Stopping(cases, context, self.passes)
        while cases := stopping.cases:
            x = generator.sample(start[stopping.rows], down_to=self.t_start)
            for t in guided:
                x = self.reverse_step(generator, x, t, cases)
                scale = (
                    self.s_ddim if self.sampler == "ddim" else self.s_ddpm * generator.sigma(t) ** 2
                )
                x = x + scale * towards_goal(victim, x, cases)[0]
            x = self.reverse_step(generator, x, last, cases)

            gradient, logits = towards_goal(victim, x, cases)
            start[stopping.rows] += self.a * gradient
            yield from stopping.offer(to_image(x), logits)
