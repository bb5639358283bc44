"""What a task file may say. docs/tasks.md describes each field."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from ..errors import BenchError
from .classes import class_index
from .models import ClassifierSpec, GanSpec, GeneratorSpec, JudgeSpec, ModelSpec, Outputs
from .section import Section, TaskPath, beside_task_file

UNTARGETED = "none"
RANDOM = "random"
LISTED = "listed"

Presets = dict[str, dict[str, Any]]

Effort = Literal["margin", "budget"]
"""Whether attacks stop at the margin, or spend all their steps."""

Role = Literal["victim", "auxiliary", "robust", "generator", "gan", "cases"]
"""A model of the task, or its training cases. There is no role for the judges."""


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
    effort: Effort | None = None
    trust_victims: bool = False
    imagenet_outputs: Outputs | None = None
    obtain: dict[TaskPath, str] = Field(default_factory=dict)
    artifacts: TaskPath | None = None
    inherited_artifacts: tuple[TaskPath, ...] = ()
    gan: GanSpec | TaskPath | None = None
    generator: GeneratorSpec | None = None
    victims: dict[str, ClassifierSpec] = Field(min_length=1)
    auxiliary: ClassifierSpec | None = None
    robust: ClassifierSpec | None = None
    judges: dict[str, JudgeSpec] = Field(min_length=1)
    screeners: dict[str, ClassifierSpec] = Field(default_factory=dict)
    attacks: Presets = Field(default_factory=dict)
    attacks_on_real_images: Presets = Field(default_factory=dict)
    presets: dict[str, Presets] = Field(default_factory=dict)
    defenses: Presets = Field(default_factory=dict)
    metrics: Presets = Field(default_factory=dict)

    _as_filed: "Task | None" = PrivateAttr(None)

    @property
    def as_filed(self) -> "Task":
        """The task before command-line changes. Training uses it, so they retrain nothing."""
        return self._as_filed or self

    def changed(self, settings: dict[str, Any], folder: Path | None = None) -> "Task":
        task = Task.model_validate(self.model_dump() | settings, context=folder)
        task._as_filed = self.as_filed
        return task

    @property
    def samples(self) -> bool:
        """Whether the scored cases are drawn by the generator."""
        return bool(self.generator and not self.path)

    @property
    def inverts(self) -> bool:
        """Whether the scored cases are real images, which the generator has to invert."""
        return bool(self.generator and self.path)

    @property
    def classifiers(self) -> dict[str, ClassifierSpec]:
        return self.screeners | self.victims | self.judges | self._helpers

    @property
    def _helpers(self) -> dict[str, ClassifierSpec]:
        """The classifiers other than victims that an attack can reach."""
        guide = self.generator.guide if self.generator else None
        named = {"auxiliary": self.auxiliary, "robust": self.robust, "guide": guide}
        return {name: spec for name, spec in named.items() if spec}

    @property
    def screened_by(self) -> list[ClassifierSpec]:
        """The models that must be sure of a sample before it becomes a case."""
        return list((self.screeners or self.judges).values())

    def models(self, roles: Collection[str]) -> dict[str, ModelSpec | Path | None]:
        """The task's model for each role that has a setting of its own."""
        return {
            role: getattr(self, role) for role in sorted(roles) if role not in ("victim", "cases")
        }

    def keep_from_judges(self, model: ClassifierSpec) -> None:
        """Refuse a model that attacks would receive, if a judge is built on the same one."""
        for name, judge in self.judges.items():
            if judge.shares_backbone_with(model):
                raise BenchError(
                    f"The judge {name!r} shares its backbone with {model.source}, which attacks "
                    "receive. Choose another judge or model."
                )

    def url_of(self, file: Path) -> str | None:
        url = self.obtain.get(file, "")
        return url if url.startswith(("https://", "http://")) else None

    def cure_for(self, missing: Path) -> str:
        """How to get a file that the task names."""
        task = self.as_filed.name
        if url := self.url_of(missing):
            return f"`bench fetch {task}` downloads it from {url}."
        for name, spec in self.classifiers.items():
            if missing in (spec.head, spec.weights) and not spec.factory:
                what = "judge" if getattr(spec, "denoise", None) else "classifier"
                command = f"bench train {what} {name} --task {task} --data DATA"
                return self.obtain.get(missing, f"Check the path, or make it with `{command}`.")
        return self.obtain.get(missing, "Check the path.")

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
            text = beside_task_file(Path(classes), info).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
        return [line.strip() for line in text.splitlines() if line.strip()]

    @model_validator(mode="after")
    def _has_files_for_listed_targets(self) -> Self:
        if self.samples and self.targets == LISTED:
            raise ValueError("a generator's samples have no listed targets. Give a `path`")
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
    def _can_denoise_for_its_judges(self) -> Self:
        for name, judge in self.judges.items():
            if judge.denoise and (not self.generator or self.generator.takes_classes):
                raise ValueError(
                    f"the judge {name!r} needs an unconditional generator to `denoise`"
                )
        return self

    @model_validator(mode="after")
    def _keeps_judges_from_attacks(self) -> Self:
        for model in [*self.victims.values(), *self._helpers.values()]:
            self.keep_from_judges(model)
        return self
