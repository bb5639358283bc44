"""Random resizing and padding (Xie, Wang, Zhang, Ren and Yuille)."""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from bench import Context, Defended

from .randomised import Randomised


class RandomResize(Randomised):
    """Gives each image a random size and a random place on a black canvas."""

    canvas: float = Field(331 / 299, gt=1, le=4)
    """The canvas's side, in sides of the image. The image grows to anywhere up to that."""

    def defend(self, classifier: Defended, context: Context) -> Defended:
        return lambda images: classifier(self.transform(images, context))

    def transform(self, images: Tensor, context: Context) -> Tensor:
        """The canvas comes back at the image's own size, which is all that a victim must take."""
        growth, across, down = torch.special.ndtr(context.randn(images[:, 0, 0, 0], 3))
        zoom = self.canvas / (1 + (self.canvas - 1) * growth)
        left, top = ((zoom - 1) * (2 * place - 1) for place in (across, down))
        zero = torch.zeros_like(zoom)
        affine = torch.stack([zoom, zero, left, zero, zoom, top], 1).view(-1, 2, 3)
        grid = F.affine_grid(affine, list(images.shape), align_corners=False)
        return F.grid_sample(images, grid, align_corners=False)
