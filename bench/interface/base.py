"""What every plugin has: typed parameters, and declarations that the cache keys are built from."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from ..tasks.schema import Role, Task
from ..tasks.section import placed

if TYPE_CHECKING:
    from torch import Tensor

    from .context import TrainingContext

_NUMBER = r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*"
_FRACTION = re.compile(f"{_NUMBER}/{_NUMBER}")


def _divided(text: str, annotation: object) -> str | float:
    """The value of a fraction, where a float is wanted."""
    fraction = _FRACTION.fullmatch(text)
    if fraction and float(fraction[2]) and _takes_floats(annotation):
        return float(fraction[1]) / float(fraction[2])
    return text


def _takes_floats(annotation: object) -> bool:
    return annotation is float or any(map(_takes_floats, get_args(annotation)))


class Parameters(BaseModel):
    """Fields are parameters. The docstring under each is its help in `bench list`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    version: ClassVar[int] = 1
    """Raise it when the same parameters start to give another result."""

    def uses(self) -> set[Role]:
        """The models that this reads. Only these are handed over, and only these enter its key."""
        return set()

    def budget(self, task: Task) -> Mapping[Role, float] | None:
        """The most passes through each model, for one case or for all of a training.

        Only `--dry-run` reads it. A backward pass counts as one more.
        """
        return None

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Accept `none`, `8/255`, `a,b,c` and `~/folder` from the command line."""
        if not isinstance(value, str):
            return value
        annotation = cls.model_fields[info.field_name or ""].annotation
        types = (annotation, *get_args(annotation))
        if type(None) in types and value.lower() == "none":
            return None
        if get_origin(annotation) in (tuple, list):
            return [_divided(item.strip(), annotation) for item in value.strip("[]").split(",")]
        if Path in types and not any(value in get_args(option) for option in types):
            return Path(value).expanduser()
        return _divided(value, annotation)

    @field_validator("*")
    @classmethod
    def _place_paths(cls, value: Any, info: ValidationInfo) -> Any:
        """On a board, a relative path starts from the board's folder, which is the context."""
        if info.context and type(value) in (list, tuple):
            return type(value)(cls._place_paths(item, info) for item in value)
        return placed(value, info.context) if info.context and isinstance(value, Path) else value


class Preparation(Parameters):
    """Training, done once and cached under its own parameters alone."""

    def taught_by(self) -> tuple[str, ...]:
        """The attacks, written as on the command line, whose images this learns from."""
        return ()

    def fetch(self) -> None:
        """Download what `build` needs beyond the task's models."""

    @abstractmethod
    def build(self, context: "TrainingContext") -> Mapping[str, "Tensor"]:
        """The tensors to keep. They are stored as float16."""


class Plugin(Parameters):
    def check(self, task: Task) -> None:
        """Raise UnsupportedError or BenchError, before any work, if this cannot run on the task."""

    def preparation(self) -> Preparation | None:
        """The step whose tensors this finds in `context.prepared`."""
        return None

    def remark(self) -> str | None:
        """What a reader must know of a defense or metric to interpret it. Tables print it."""
        return None
