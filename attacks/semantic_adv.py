"""SemanticAdv (Hosseini and Poovendran): random shifts of hue and saturation."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bench import Attack, Batch, Context, Output, Role, Stopping, Task, Terms


class SemanticAdv(Attack):
    """Tries random shifts of the whole image's hue and saturation. It needs no gradient."""

    trials: int = Field(1000, ge=1)
    """The most tries. The saturation's range grows from none in the first to all in the last."""

    def terms(self, task: Task) -> Terms:
        return Terms(refills=True)

    def budget(self, task: Task) -> Mapping[Role, float]:
        return {"victim": self.trials}

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        stopping = Stopping(cases, context, self.trials)
        while cases := stopping.cases:
            draws = torch.special.ndtr(cases.randn(2)).tolist()
            tries = zip(cases.clean, draws, stopping.taken, strict=True)
            images = torch.stack(
                [
                    shifted(image, hue, (2 * saturation - 1) * trial / self.trials)
                    for image, (hue, saturation), trial in tries
                ]
            )
            yield from stopping.offer(images, context.victim(images))


def shifted(image: Tensor, turns: float, saturation: float) -> Tensor:
    """Turns the hue by a share of the full circle, adds to the saturation and keeps the value."""
    hsv = cv2.cvtColor(image.permute(1, 2, 0).cpu().numpy(), cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + 360 * turns) % 360
    hsv[..., 1] = np.clip(hsv[..., 1] + saturation, 0, 1)
    return torch.from_numpy(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).permute(2, 0, 1).to(image.device)
