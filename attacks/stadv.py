"""stAdv (Xiao, Zhu, Li, He, Liu and Song): pixels are moved, and their colours are kept."""

from collections.abc import Iterator, Mapping

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from bench import Attack, Batch, Context, Output, Role, Stopping, Task

from .gradients import shortfall


class StAdv(Attack):
    """Warps the image along a smooth flow field."""

    steps: int = Field(200, ge=1)
    """The most Adam steps."""
    lr: float = Field(0.05, gt=0)
    """Adam's learning rate, in pixels."""
    tau: float = Field(0.05, ge=0)
    """The weight of the flow's roughness, for a flow in halves of the image's side."""

    def budget(self, task: Task) -> Mapping[Role, float]:
        return {"victim": 2 * self.steps}

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        flows = cases.clean.new_zeros(len(cases), context.size, context.size, 2).requires_grad_()
        optimizer = torch.optim.Adam([flows], self.lr * 2 / context.size)
        stopping = Stopping(cases, context, self.steps)
        while cases := stopping.cases:
            flow = flows[stopping.rows]
            images = warped(cases.clean, flow)
            logits = context.victim(images)
            optimizer.zero_grad()
            (shortfall(logits, cases, context) + self.tau * roughness(flow)).sum().backward()
            optimizer.step()
            yield from stopping.offer(images, logits)


def warped(images: Tensor, flow: Tensor) -> Tensor:
    """Reads each pixel from its own place plus its flow, which is N × H × W × (across, down)."""
    unmoved = torch.eye(2, 3, device=images.device)[None]
    places = F.affine_grid(unmoved, [1, *images.shape[1:]], align_corners=False) + flow
    return F.grid_sample(images, places, padding_mode="border", align_corners=False)


def roughness(flow: Tensor) -> Tensor:
    """Eq. 4: the lengths of the differences between neighbours' flows, summed for each image."""
    # The constant gives the square root a gradient where two flows are equal.
    lengths = ((flow.diff(dim=d).square().sum(3) + 1e-10).sqrt() for d in (1, 2))
    return torch.stack([each.sum((1, 2)) for each in lengths]).sum(0)
