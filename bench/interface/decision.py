"""What a defended classifier says of a batch of images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Decision:
    logits: "Tensor"
    alarm: "Tensor | None" = None
    """A detector's score less its threshold: images above zero are rejected."""

    def with_alarm(self, alarm: "Tensor") -> "Decision":
        """Any one detector of a chain can reject."""
        return Decision(self.logits, alarm if self.alarm is None else alarm.maximum(self.alarm))


Defended = Callable[["Tensor"], Decision]
"""A classifier of float RGB images in [0, 1] that may also reject them."""
