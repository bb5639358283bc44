"""What a task file may say. docs/tasks.md describes each field."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..errors import unknown
from .classes import class_index

UNTARGETED = "none"
RANDOM = "random"
LISTED = "listed"


def _beside_task_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path.cwd()
    return folder / path.expanduser()


TaskPath = Annotated[Path, AfterValidator(_beside_task_file)]
Presets = dict[str, dict[str, Any]]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    what: ClassVar[str] = "task setting"

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, values: object) -> object:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown(cls.what, key, cls.model_fields)
        return values


class Pretrained(Section):
    """Weights on the Hugging Face hub, or in a folder laid out the same way."""

    hub: str | None = None
    revision: str | None = Field(None, pattern="^[0-9a-f]{40}$")
    folder: TaskPath | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.hub is None) == (self.folder is None):
            raise ValueError("give either `hub` or `folder`")
        return self


class ClassifierSpec(Pretrained):
    size: int = Field(ge=8, le=2048)
    head: TaskPath | None = None


class GeneratorSpec(Pretrained):
    steps: int = Field(ge=2, le=1000)
    t_max: int = Field(999, ge=1)
    spacing: float = Field(1.0, ge=1, le=4)
    clip: bool = True

    @property
    def timesteps(self) -> list[int]:
        """The sampling grid, noisiest first. Spacing 1 is uniform and 2 is quadratic."""
        fractions = ((step / self.steps) ** self.spacing for step in range(1, self.steps + 1))
        grid = {max(round((self.t_max + 1) * fraction) - 1, 0) for fraction in fractions}
        return sorted(grid, reverse=True)


class Task(Section):
    name: str
    description: str = ""
    classes: tuple[str, ...] = Field(min_length=2)
    size: int = Field(ge=8, le=2048)
    n: int = Field(16, ge=1)
    path: TaskPath | None = None
    sources: tuple[str, ...] = ()
    targets: str | dict[str, str] = UNTARGETED
    confidence: float = Field(0.9, ge=0, lt=1)
    margin: float = Field(2.0, ge=0)
    artifacts: TaskPath | None = None
    inherited_artifacts: tuple[TaskPath, ...] = ()
    gan: TaskPath | None = None
    generator: GeneratorSpec | None = None
    victims: dict[str, ClassifierSpec] = Field(min_length=1)
    auxiliary: ClassifierSpec | None = None
    robust: ClassifierSpec | None = None
    judges: dict[str, ClassifierSpec] = Field(min_length=1)
    attacks: Presets = {}
    defenses: Presets = {}
    metrics: Presets = {}

    _as_filed: "Task | None" = PrivateAttr(None)

    @property
    def as_filed(self) -> "Task":
        """The task before command-line changes. Training uses it, so they retrain nothing."""
        return self._as_filed or self

    def changed(self, settings: dict[str, Any]) -> "Task":
        task = Task.model_validate(self.model_dump() | settings)
        task._as_filed = self
        return task

    @property
    def classifiers(self) -> dict[str, ClassifierSpec]:
        others = {"auxiliary": self.auxiliary, "robust": self.robust}
        return self.victims | self.judges | {name: spec for name, spec in others.items() if spec}

    def models(self, roles: Collection[str]) -> dict[str, Pretrained | Path | None]:
        """The task's model for each role that has a setting of its own."""
        return {
            role: getattr(self, role) for role in sorted(roles) if role not in ("victim", "cases")
        }

    def artifact(self, pattern: str) -> Path | None:
        """A file in the task's `artifacts` folder, or in that of a task that it extends."""
        folders = filter(None, [self.artifacts, *self.inherited_artifacts])
        return next((file for folder in folders for file in folder.glob(pattern)), None)

    def class_index(self, name: str) -> int:
        return class_index(self.classes, name)

    @property
    def source_indices(self) -> list[int]:
        return sorted(map(self.class_index, self.sources)) or list(range(len(self.classes)))

    @cached_property
    def target_table(self) -> dict[int, int] | None:
        """The target of each source class, where the rule fixes one."""
        if isinstance(self.targets, dict):
            return {self.class_index(s): self.class_index(t) for s, t in self.targets.items()}
        if self.targets in (UNTARGETED, RANDOM, LISTED):
            return None
        return dict.fromkeys(self.source_indices, self.class_index(self.targets))

    @field_validator("classes", mode="before")
    @classmethod
    def _read_from_file(cls, classes: object, info: ValidationInfo) -> object:
        if not isinstance(classes, str):
            return classes
        try:
            text = _beside_task_file(Path(classes), info).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
        return [line.strip() for line in text.splitlines() if line.strip()]

    @model_validator(mode="after")
    def _has_one_source_of_cases(self) -> Self:
        if self.generator and (self.path or self.targets == LISTED):
            raise ValueError("a task with a `generator` takes no `path` and no listed targets")
        return self

    @model_validator(mode="after")
    def _gives_each_source_another_class(self) -> Self:
        table = self.target_table
        for source in self.source_indices:
            if table is not None and table.get(source, source) == source:
                raise ValueError(
                    f"class {self.classes[source]!r} needs a target other than itself. "
                    "Change `targets`, or leave the class out of `sources`"
                )
        return self

    @model_validator(mode="after")
    def _keeps_judges_from_attacks(self) -> Self:
        reachable = [*self.victims.values(), *filter(None, [self.auxiliary, self.robust])]
        for name, judge in self.judges.items():
            if any((judge.hub, judge.folder) == (model.hub, model.folder) for model in reachable):
                raise ValueError(
                    f"judge {name!r} shares its backbone with a model that attacks receive. "
                    "Choose another judge"
                )
        return self
