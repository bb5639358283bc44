"""Several classifiers as one."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class MeanOfLogits(nn.Module):
    """Fuses logits, not losses or probabilities, as Dong et al. found to transfer best."""

    def __init__(self, members: Iterable[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, images: Tensor) -> Tensor:
        return torch.stack([member(images) for member in self.members]).mean(0)
