"""How a task names its models. docs/models.md describes each field.

A setting that most models do without defaults to None, which keeps it out of cache keys.
"""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from ..registry.file import FILE_AND_NAME
from .section import Section, TaskPath, beside_task_file


def _placed_factory(text: str, info: ValidationInfo) -> str:
    if in_file := FILE_AND_NAME.fullmatch(text):
        return f"{beside_task_file(Path(in_file[1]), info)}:{in_file[2]}"
    if (
        not all(part.isidentifier() for part in text.replace(":", ".").split("."))
        or ":" not in text
    ):
        raise ValueError("write it as file.py:function or package.module:function")
    return text


def _has_a_gap(template: str) -> str:
    if "{}" not in template:
        raise ValueError("mark the place of the class's name with {}")
    return template


Factory = Annotated[str, AfterValidator(_placed_factory)]
Template = Annotated[str, AfterValidator(_has_a_gap)]
Rgb = tuple[float, float, float]
_Group = Annotated[
    tuple[Annotated[int, Field(ge=0)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value),
    Field(min_length=1),
]
Outputs = tuple[_Group, ...]
"""For each class of a task, the outputs of a network that stand for it."""


class ModelSpec(Section):
    sources: ClassVar[tuple[str, ...]]
    """The settings that say what the model is. Exactly one is given."""

    @property
    def source(self) -> str:
        return next(str(value) for name in self.sources if (value := getattr(self, name)))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(bool(getattr(self, name)) for name in self.sources) != 1:
            raise ValueError(f"give either `{'` or `'.join(self.sources)}`")
        return self

    def _only_with(self, source: str, *settings: str) -> None:
        for name in settings:
            if getattr(self, name) is not None and not getattr(self, source):
                raise ValueError(f"`{name}` goes only with `{source}`")


class Pretrained(ModelSpec):
    """Weights on the Hugging Face hub, in a folder laid out the same way, or from elsewhere."""

    hub: str | None = None
    revision: str | None = Field(None, pattern="^[0-9a-f]{40}$")
    folder: TaskPath | None = None

    @property
    def repository(self) -> str | None:
        """The hub repository, where the settings alone say which it is."""
        name = self._timm_name
        return f"timm/{name}" if name and "." in name else self.hub

    @property
    def untagged_timm_name(self) -> str | None:
        return None if self.repository else self._timm_name

    @property
    def _timm_name(self) -> str | None:
        return None if getattr(self, "weights", None) else getattr(self, "timm", None)


class ClassifierSpec(Pretrained):
    sources = ("hub", "folder", "timm", "torchvision", "factory")

    timm: str | None = None
    torchvision: str | None = None
    factory: Factory | None = None
    weights: TaskPath | None = None
    head: TaskPath | None = None
    zero_shot: Template | None = None
    size: int | None = Field(None, ge=8, le=2048)
    resize: bool | None = None
    mean: Rgb | None = None
    std: tuple[Annotated[float, Field(gt=0)], ...] | None = Field(None, min_length=3, max_length=3)
    outputs: Outputs | None = None

    def shares_backbone_with(self, other: "ClassifierSpec") -> bool:
        if self.factory:
            return (self.factory, self.weights) == (other.factory, other.weights)
        one, two = (f"timm/{spec.timm}" if spec.timm else spec.source for spec in (self, other))
        if self.folder or other.folder:
            return one == two
        # A name without its tag may mean any of the architecture's weights.
        return one == two or one.startswith(f"{two}.") or two.startswith(f"{one}.")

    @model_validator(mode="after")
    def _has_settings_that_fit(self) -> Self:
        if self.head and (self.weights or self.torchvision or self.factory):
            raise ValueError("a `head` goes only on a timm network with its own weights")
        if self.zero_shot and (self.head or self.weights or not (self.hub or self.folder)):
            raise ValueError("`zero_shot` takes an open_clip `hub` or `folder`, and no weights")
        if self.size and self.resize is False:
            raise ValueError("a `size` means resizing, so drop it or `resize`")
        if self.zero_shot and (
            self.size or self.resize is False or self.mean or self.std or self.outputs
        ):
            raise ValueError("a `zero_shot` model has its own preprocessing and outputs")
        return self


class JudgeSpec(ClassifierSpec):
    denoise: int | None = Field(None, ge=1, le=999)
    """The timestep from which the task's generator denoises the judge's second view."""

    @model_validator(mode="after")
    def _has_a_head_for_its_views(self) -> Self:
        self._only_with("head", "denoise")
        return self


class LeadInSpec(Section):
    """Finer, stochastic steps in place of a generator's noisiest ones, for clearer samples."""

    down_to: int = Field(ge=0)
    substeps: int = Field(3, ge=1, le=100)
    guide: ClassifierSpec | None = None
    guidance: float = Field(5.0, gt=0)

    @model_validator(mode="after")
    def _has_a_local_guide(self) -> Self:
        if self.guide and not self.guide.folder:
            raise ValueError("a `guide` is loaded from a `folder`")
        return self


class GeneratorSpec(Pretrained):
    sources = ("hub", "folder", "checkpoint")

    checkpoint: TaskPath | None = None
    heads: int | None = Field(None, ge=1)
    head_channels: int | None = Field(None, ge=1)
    new_attention_order: bool | None = None
    noise_schedule: Literal["linear", "cosine"] | None = None
    conditional: bool | None = None
    pipeline: Literal["dit", "stable-diffusion"] | None = None
    guidance: float | None = Field(None, ge=1)
    prompt: Template | None = None
    steps: int = Field(ge=2, le=1000)
    t_max: int = Field(999, ge=1)
    spacing: float = Field(1.0, ge=1, le=4)
    clip: bool = True
    lead_in: LeadInSpec | None = None

    @property
    def guide(self) -> ClassifierSpec | None:
        return self.lead_in.guide if self.lead_in else None

    @property
    def lead_in_timesteps(self) -> list[int]:
        """The grid's steps above `down_to`, each cut into substeps, after one from t = 999."""
        if not (lead_in := self.lead_in):
            return []
        edges = pairwise(
            [max(self.t_max, 999), *(t for t in self.timesteps if t >= lead_in.down_to)]
        )
        parts = range(lead_in.substeps)
        steps = {high + (low - high) * part // len(parts) for high, low in edges for part in parts}
        return sorted(steps - {lead_in.down_to}, reverse=True)

    @property
    def takes_classes(self) -> bool:
        return bool(self.conditional or self.pipeline)

    @property
    def timesteps(self) -> list[int]:
        """The sampling grid, noisiest first. Spacing 1 is uniform and 2 is quadratic."""
        fractions = ((step / self.steps) ** self.spacing for step in range(1, self.steps + 1))
        grid = {max(round((self.t_max + 1) * fraction) - 1, 0) for fraction in fractions}
        return sorted(grid, reverse=True)

    @model_validator(mode="after")
    def _has_settings_that_fit(self) -> Self:
        self._only_with(
            "checkpoint", "heads", "head_channels", "new_attention_order", "noise_schedule"
        )
        self._only_with("pipeline", "guidance", "prompt")
        if self.checkpoint and (self.pipeline or bool(self.heads) == bool(self.head_channels)):
            raise ValueError(
                "a `checkpoint` takes no `pipeline`, and needs either `heads` or `head_channels`, "
                "which its file does not record"
            )
        if self.lead_in and self.lead_in.down_to not in self.timesteps:
            raise ValueError(f"`lead_in.down_to` must be one of the timesteps {self.timesteps}")
        if self.guide and self.pipeline:
            raise ValueError("a `guide` reads pixels, and a `pipeline` samples latents")
        if self.prompt and self.pipeline == "dit":
            raise ValueError("DiT takes class numbers and no `prompt`")
        return self


class GanSpec(ModelSpec):
    sources = ("biggan", "factory")

    biggan: TaskPath | None = None
    """BigGAN-deep's config file."""
    factory: Factory | None = None
    weights: TaskPath | None = None
    latent: int = Field(128, ge=1)

    @model_validator(mode="after")
    def _has_its_weights(self) -> Self:
        if self.biggan and not self.weights:
            raise ValueError("`biggan` needs `weights`")
        return self
