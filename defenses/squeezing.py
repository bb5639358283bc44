"""Feature squeezing (Xu, Evans and Qi): squeezing changes the answer to adversarial images most."""

import torch
from torch import Tensor

from bench import Context, Decision, Defended, Detector, Score

from .squeezers import BitDepth, Median, NonLocalMeans

_SQUEEZERS = (BitDepth(), Median(), NonLocalMeans())
# The score lies in [0, 2]. This weighs it against a cross-entropy.
_ALARM_IN_LOGITS = 5


class FeatureSqueezing(Detector):
    """Rejects images whose class probabilities move under 5-bit, 2×2 median or 11-3-4 squeezing."""

    def scorer(self, classifier: Defended, context: Context) -> Score:
        views = [squeezer.defend(classifier, context) for squeezer in _SQUEEZERS]
        return lambda images, logits: _largest_shift(logits, _logits(views, images))

    def stand_in(self, classifier: Defended, context: Context) -> Defended:
        views = [squeezer.stand_in(classifier, context) for squeezer in _SQUEEZERS]

        def defended(images: Tensor) -> Decision:
            assert context.threshold is not None
            plain = classifier(images)
            squeezed = _logits(views, images)
            alarm = _largest_shift(plain.logits, squeezed) - context.threshold
            # The score saturates when the views disagree, so the attack must also fool them all.
            logits = (plain.logits + squeezed.mean(0)) / 2
            return Decision(logits, plain.alarm).with_alarm(_ALARM_IN_LOGITS * alarm)

        return defended


def _logits(views: list[Defended], images: Tensor) -> Tensor:
    return torch.stack([view(images).logits for view in views])


def _largest_shift(logits: Tensor, squeezed: Tensor) -> Tensor:
    """max over squeezers of ‖p(x) − p(squeeze(x))‖₁."""
    return (logits.softmax(-1) - squeezed.softmax(-1)).abs().sum(-1).amax(0)
