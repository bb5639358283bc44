"""A real image's inversion: the sampling path that ends exactly at it.

The path is the image under one fixed draw of noise, x*_t = √ᾱ x_0 + √(1 − ᾱ) ε*. A network's ε at
x*_t is never quite ε*, so the difference is measured there and taken off every prediction. An edit
then moves the path as it would move a sample's, and no edit leaves it where it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

Memo = dict[str | int, Tensor]
"""What the networks have said of one image's path, kept for as long as its case runs."""


@dataclass(frozen=True)
class Anchor:
    images: Tensor
    noise: Tensor
    """ε*, in the shape of a sample."""
    memos: Sequence[Memo]

    def once(self, name: str | int, compute: Callable[[list[int]], Tensor]) -> Tensor:
        """A value for each image. `compute` is given only the rows that have none yet."""
        if rows := [row for row, memo in enumerate(self.memos) if name not in memo]:
            with torch.no_grad():
                for row, value in zip(rows, compute(rows), strict=True):
                    self.memos[row][name] = value
        return torch.stack([memo[name] for memo in self.memos])
