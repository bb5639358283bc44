"""What AdvDiff and AdvDiffuser share: a window of late sampling steps in which they act."""

from typing import Literal

from pydantic import Field
from torch import Tensor

from bench import Attack, Batch, BenchError, Context, Role, Task, Terms


class Guided(Attack):
    t_start: int = Field(199, ge=0)
    """The noisiest timestep that is attacked. Those above it follow the clean DDIM path."""
    sampler: Literal["ddim", "ddpm"] = "ddim"
    """How the attacked steps are taken: without fresh noise, or with it."""

    def uses(self) -> set[Role]:
        return {"generator", "victim"}

    def terms(self, task: Task) -> Terms:
        return Terms(refills=True, attends=True, takes_real_images=True)

    def check(self, task: Task) -> None:
        assert task.generator is not None
        if len(self.window(task.generator.timesteps)) < 2:
            raise BenchError(
                f"t_start={self.t_start} leaves fewer than two steps to attack. "
                f"The task samples at {task.generator.timesteps}."
            )

    def window(self, timesteps: list[int]) -> list[int]:
        return [t for t in timesteps if t <= self.t_start]

    def reverse_step(self, x: Tensor, t: int, cases: Batch, context: Context) -> Tensor:
        return context.generator_for(cases).denoise(
            x, t, cases.randn(*x.shape[1:]) if self.sampler == "ddpm" else None
        )
