"""DiffPure (Nie et al.): drown the perturbation in noise, then denoise."""

from functools import partial
from typing import Self

from pydantic import Field, model_validator
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from bench import Context, Defended, Role, Task, UnsupportedError, to_image, to_sample

from .randomised import Randomised

# Over all steps. A backward pass through this many needs about a gigabyte.
_MOST_PIXELS_KEPT = 2**14


class DiffPure(Randomised):
    """Adds noise to each image and removes it with the task's diffusion model."""

    t: int = Field(100, ge=1, le=1000)
    """How many steps of the forward process to add at once."""
    steps: int = Field(100, ge=1)
    """How many evenly spaced DDPM steps take it back."""
    eot: int = Field(2, ge=1, le=256)
    """How many draws of the noise an adaptive attack averages over."""

    @model_validator(mode="after")
    def _has_room_for_its_steps(self) -> Self:
        if self.steps > self.t:
            raise ValueError(f"steps={self.steps} is more than t={self.t}")
        return self

    def uses(self) -> set[Role]:
        return {"generator"}

    def check(self, task: Task) -> None:
        if task.generator and task.generator.takes_classes:
            raise UnsupportedError("its generator would have to be told each image's class")

    def defend(self, classifier: Defended, context: Context) -> Defended:
        timesteps = [self.t * step // self.steps - 1 for step in range(self.steps, 0, -1)]
        generator = context.generator.respaced(timesteps)

        def purified(images: Tensor) -> Tensor:
            denoise = generator.denoise
            if self.steps * images[:, 0].numel() > _MOST_PIXELS_KEPT:
                # Recomputed on the way back, since 100 steps at 256 px would hold over 100 GB.
                denoise = partial(checkpoint, denoise, use_reentrant=False)
            noise = context.randn(images, self.steps + 1)
            x = generator.diffuse(to_sample(images), timesteps[0], noise[0])
            for t, z in zip(timesteps, noise[1:], strict=True):
                x = denoise(x, t, z)
            return to_image(x)

        return lambda images: classifier(purified(images))
