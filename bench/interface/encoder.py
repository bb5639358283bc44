"""The part of an image metric that turns each image into a vector."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel

if TYPE_CHECKING:
    import torch

Encode = Callable[..., "torch.Tensor"]
"""From N images of one size in [0, 1] to N numbers or N vectors. A paired encoder also takes the
N clean images."""


class Encoder(BaseModel, frozen=True):
    """Its vectors are cached by pixels under its own fields, so that metrics can share them."""

    version: ClassVar[int] = 1

    def paired(self) -> bool:
        """Whether it compares each image with its clean counterpart."""
        return False

    @abstractmethod
    def load(self, device: "torch.device") -> Encode:
        """Raise BenchError, with the cure, if a package or weights are missing."""
