"""The forms in which a classifier reaches the harness: named, live, or as an ensemble."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from .models import ClassifierSpec

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, init=False)
class Ensemble:
    """A victim that answers with the mean of its members' logits. Each is a name or a module."""

    members: tuple[Any, ...]

    def __init__(self, *members: Any) -> None:
        object.__setattr__(self, "members", members)


Network: TypeAlias = "ClassifierSpec | Ensemble | nn.Module"
