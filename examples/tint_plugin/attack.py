from collections.abc import Iterator

import torch
import torch.nn.functional as F

import bench


class Tint(bench.Attack):
    """Lays a smooth map of colour over the image."""

    grid: int = 8
    """The map has grid × grid colours."""
    steps: int = 40
    """The most gradient steps."""

    def generate(self, cases: bench.Batch, context: bench.Context) -> Iterator[bench.Output]:
        maps = torch.zeros(len(cases), 3, self.grid, self.grid, device=context.device)
        stopping = bench.Stopping(cases, context, self.steps)
        while cases := stopping.cases:
            colours = maps[stopping.rows].requires_grad_()
            tint = F.interpolate(colours, context.size, mode="bicubic")
            images = (cases.clean + tint).clamp(0, 1)
            logits = context.victim(images)
            (gradient,) = torch.autograd.grad(cases.loss(logits), colours)
            maps[stopping.rows] -= 0.005 * gradient.sign()
            yield from stopping.offer(images, logits)
