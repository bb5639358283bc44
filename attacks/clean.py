"""The control that every table carries."""

from torch import Tensor

from bench import Attack, Batch, Context, Role


class Clean(Attack):
    """The control: each case's clean image, unattacked."""

    def uses(self) -> set[Role]:
        return set()

    def generate(self, cases: Batch, context: Context) -> Tensor:
        return cases.clean
