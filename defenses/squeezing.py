"""Feature squeezing (Xu, Evans and Qi): squeezing changes the answer to adversarial images most."""

import torch
from pydantic import Field
from torch import Tensor

from bench import Context, Decision, Defended, Detector, Score, Transform

from .squeezers import BitDepth, Median, NonLocalMeans


class FeatureSqueezing(Detector):
    """Rejects images whose class probabilities move under any of three squeezers."""

    search: int | None = Field(None, ge=3, le=51)
    """The window of non-local means, in place of its default 11."""
    strength: float | None = Field(None, gt=0)
    """The strength of non-local means, in place of its default 4."""

    def squeezers(self) -> tuple[Transform, ...]:
        settings = self.model_dump(include={"search", "strength"}, exclude_none=True)
        return BitDepth(), Median(), NonLocalMeans(**settings)

    def scorer(self, classifier: Defended, context: Context) -> Score:
        views = [squeezer.defend(classifier, context) for squeezer in self.squeezers()]
        return lambda images, logits: _largest_shift(logits, _logits(views, images))

    def stand_in(self, classifier: Defended, context: Context) -> Defended:
        views = [squeezer.stand_in(classifier, context) for squeezer in self.squeezers()]

        def defended(images: Tensor) -> Decision:
            assert context.threshold is not None
            plain = classifier(images)
            squeezed = _logits(views, images)
            alarm = _largest_shift(plain.logits, squeezed) - context.threshold
            # The score saturates when the views disagree, so the attack must also fool them all.
            logits = (plain.logits + squeezed.mean(0)) / 2
            return Decision(logits, plain.alarm).with_alarm(alarm / context.alarm_unit)

        return defended


def _logits(views: list[Defended], images: Tensor) -> Tensor:
    return torch.stack([view(images).logits for view in views])


def _largest_shift(logits: Tensor, squeezed: Tensor) -> Tensor:
    """max over squeezers of ‖p(x) − p(squeeze(x))‖₁."""
    return (logits.softmax(-1) - squeezed.softmax(-1)).abs().sum(-1).amax(0)
