from pydantic import Field
from torch import Tensor

import bench


class Grey(bench.Transform):
    """Fades each image towards grey."""

    amount: float = Field(0.5, ge=0, le=1)
    """1 removes all colour."""

    def transform(self, images: Tensor, context: bench.Context) -> Tensor:
        return images.lerp(images.mean(1, keepdim=True), self.amount)

    def approximate(self, images: Tensor, context: bench.Context) -> Tensor:
        return self.transform(images, context)
