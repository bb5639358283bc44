"""The defense interface, and the two usual kinds of defense."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import Field

from ..errors import BenchError
from .base import Plugin
from .decision import Decision, Defended

if TYPE_CHECKING:
    from torch import Tensor

    from .context import Context


Score = Callable[["Tensor", "Tensor"], "Tensor"]
"""Takes images and the classifier's logits for them, and says how suspicious each image is."""


class Defense(Plugin):
    @abstractmethod
    def defend(self, classifier: Defended, context: "Context") -> Defended:
        """The classifier with this defense in front of it."""

    def stand_in(self, classifier: Defended, context: "Context") -> Defended:
        """What adaptive attacks differentiate. Override it if `defend` has no useful gradient."""
        return self.defend(classifier, context)

    def draws(self) -> int:
        """For a randomised defense, how many draws an adaptive attack averages over; otherwise 0.

        A randomised defense draws from the global generators, which are seeded for each case.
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
        return lambda images: classifier(_transformed(self, images, context))

    def stand_in(self, classifier: Defended, context: "Context") -> Defended:
        def defended(images: "Tensor") -> Decision:
            smooth = self.approximate(images, context)
            real = _transformed(self, images.detach(), context)
            return classifier(real + (smooth - smooth.detach()))

        return defended


def _transformed(defense: Transform, images: "Tensor", context: "Context") -> "Tensor":
    changed, name = defense.transform(images, context), type(defense).__name__
    is_batch = hasattr(changed, "detach") and changed.ndim == 4 and len(changed) == len(images)
    if not (is_batch and changed.is_floating_point()):
        found = (
            f"{changed.dtype} of shape {tuple(changed.shape)}" if hasattr(changed, "shape") else ""
        )
        raise BenchError(
            f"The defense {name} must return a float tensor of {len(images)} images, "
            f"not {found or type(changed).__name__}."
        )
    # An adaptive attack may hand it images that are out of range already.
    if _leaves_range(changed) and not _leaves_range(images):
        low, high = map(float, changed.detach().aminmax())
        raise BenchError(
            f"The defense {name} gave pixels from {low:.3g} to {high:.3g}. Keep them in [0, 1]."
        )
    return changed


def _leaves_range(images: "Tensor") -> bool:
    return bool((images.detach() - 0.5).abs().max() > 0.501)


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
        score, unit = self.scorer(classifier, context), context.alarm_unit

        def defended(images: "Tensor") -> Decision:
            decision = classifier(images)
            return decision.with_alarm((score(images, decision.logits) - threshold) / unit)

        return defended
