"""SemDiff's parameters. training.py has its Algorithm 1, and search.py its Algorithm 2."""

from collections.abc import Iterator, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from bench import (
    Attack,
    Batch,
    BenchError,
    ClassifierSpec,
    Context,
    Output,
    Role,
    Task,
    Terms,
    UnsupportedError,
    unknown,
)

from .editing import RULE, AttributeSettings, Timestep
from .search import Search
from .training import AttributeTraining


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
        return Terms(refills=True, attends=True, takes_real_images=True)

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
        search = Search(self, context)
        return search.line_search(cases) if self.single else search.optimise(cases)
