"""The defense interface."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .base import Plugin

if TYPE_CHECKING:
    from torch import Tensor

    from ..models.context import Context


@dataclass(frozen=True)
class Decision:
    logits: "Tensor"
    alarm: "Tensor | None" = None
    """A detector's score less its threshold: images above zero are rejected."""


Defended = Callable[["Tensor"], Decision]
"""A classifier of float RGB images in [0, 1] that may also reject them."""


class Defense(Plugin):
    @abstractmethod
    def defend(self, classifier: Defended, context: "Context") -> Defended:
        """The classifier with this defense in front of it."""
