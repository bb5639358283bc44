"""The attack interface."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .base import Plugin, Role

if TYPE_CHECKING:
    from torch import Tensor

    from ..cases.batch import Batch
    from ..models.context import Context


@dataclass(frozen=True)
class Output:
    """One finished case. It is stored as soon as it is yielded."""

    case: int
    """The case's number, from `Batch.index`."""
    image: "Tensor"
    """3 × H × W floats in [0, 1]."""
    notes: Mapping[str, float] = field(default_factory=dict)
    """Figures to keep with the case, such as the passes that it took."""


class Attack(Plugin):
    def uses(self) -> set[Role]:
        return {"victim"}

    @abstractmethod
    def generate(self, cases: "Batch", context: "Context") -> "Tensor | Iterable[Output]":
        """Return one image for each case, or yield each as it finishes.

        A case's result must not depend on the rest of the batch: sum losses over it, and draw
        random numbers with `cases.randn`.
        """
