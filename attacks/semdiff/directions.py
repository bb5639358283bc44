"""The directional loss (Eq. 9), for attributes that are text pairs or image transforms."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from bench import Clip

from .transforms import TRANSFORMS

ARROW = "->"
"""Parts the source text from the target text: `face -> smiling face`."""


class Directions:
    """A text pair's direction is in CLIP's embedding. A transform's is in pixels."""

    def __init__(self, attributes: Sequence[str], clip: Clip | None) -> None:
        self._clip, self._of_texts = clip, dict[str, Tensor]()
        self.similarity = dict.fromkeys(attributes, 1.0)
        """Scales the L1 term: the nearer the two texts, the smaller the edit should be."""
        for pair in (attribute for attribute in attributes if ARROW in attribute):
            assert clip is not None
            source, target = clip.texts([text.strip() for text in pair.split(ARROW)])
            self._of_texts[pair], self.similarity[pair] = target - source, float(source @ target)

    def losses(self, attributes: Sequence[str], edited: Tensor, source: Tensor) -> Tensor:
        """1 − cos(ΔI, ΔT) for each attribute and case. `edited` is attribute × case × image."""
        changes = edited - source
        if self._clip and self._of_texts.keys() & {*attributes}:
            embedded = self._clip.images(edited.flatten(0, 1)).unflatten(0, edited.shape[:2])
            embedded_changes = embedded - self._clip.images(source)
        cosines = []
        for at, attribute in enumerate(attributes):
            if attribute in self._of_texts:
                change, wanted = embedded_changes[at], self._of_texts[attribute][None]
            else:
                change, wanted = changes[at], TRANSFORMS[attribute](source).clamp(0, 1) - source
            cosines.append(F.cosine_similarity(change.flatten(1), wanted.flatten(1)))
        return 1 - torch.stack(cosines)
