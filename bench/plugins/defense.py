"""The defense interface, and the two usual kinds of defense."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from .base import Plugin

if TYPE_CHECKING:
    from torch import Tensor

    from ..models.context import Context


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

Score = Callable[["Tensor", "Tensor"], "Tensor"]
"""From images, and the classifier's logits for them, to how suspicious each is."""


class Defense(Plugin):
    @abstractmethod
    def defend(self, classifier: Defended, context: "Context") -> Defended:
        """The classifier with this defense in front of it."""

    def stand_in(self, classifier: Defended, context: "Context") -> Defended:
        """What adaptive attacks differentiate. Override it if `defend` has no useful gradient."""
        return self.defend(classifier, context)

    def draws(self) -> int:
        """For a randomised defense, how many draws an adaptive attack averages over; otherwise 0.

        A randomised defense draws from torch's global generator, which is seeded for each case.
        """
        return 0

    def draws_by_image(self) -> bool:
        """True says that it draws only with `context.randn`, so it may score a batch at once."""
        return False


class Transform(Defense):
    """Changes each image before the classifier sees it."""

    @abstractmethod
    def transform(self, images: "Tensor", context: "Context") -> "Tensor":
        """The changed images. It need not be differentiable."""

    def approximate(self, images: "Tensor", context: "Context") -> "Tensor":
        """A smooth likeness of `transform`, used for its gradient alone. By default, no change."""
        return images

    def defend(self, classifier: Defended, context: "Context") -> Defended:
        return lambda images: classifier(self.transform(images, context))

    def stand_in(self, classifier: Defended, context: "Context") -> Defended:
        def defended(images: "Tensor") -> Decision:
            smooth = self.approximate(images, context)
            return classifier(self.transform(images.detach(), context) + (smooth - smooth.detach()))

        return defended


class Detector(Defense):
    """Rejects images whose score is unusually high. The harness calibrates the threshold."""

    false_positive_rate: float = Field(0.05, ge=0.001, lt=1)
    """The share of clean images that it may reject."""

    @abstractmethod
    def scorer(self, classifier: Defended, context: "Context") -> Score:
        """The function that scores images on their way to this classifier."""

    def defend(self, classifier: Defended, context: "Context") -> Defended:
        if (threshold := context.threshold) is None:
            return classifier
        score = self.scorer(classifier, context)

        def defended(images: "Tensor") -> Decision:
            decision = classifier(images)
            return decision.with_alarm(score(images, decision.logits) - threshold)

        return defended
