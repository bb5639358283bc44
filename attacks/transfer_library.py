"""The transfer attacks of the `torchattack` package, which is not `torchattacks`."""

from importlib.util import find_spec
from typing import Self

from pydantic import Field, model_validator
from torch import Tensor

from bench import Attack, Batch, BenchError, Context, Task, Terms, unknown

# docs/attacks/baselines.md says why the package's other attacks are left out.
OFFERED = (
    *("DeCoWA", "DIFGSM", "GRA", "MIFGSM", "MIG"),
    *("NIFGSM", "SINIFGSM", "TIFGSM", "VMIFGSM", "VNIFGSM"),
)
_BY_FOLDED_NAME = {name.casefold(): name for name in OFFERED}


class Torchattack(Attack):
    """A transfer attack of the torchattack package: torchattack:name=DeCoWA."""

    name: str
    """Its class name, in any letter case."""
    eps: float = Field(16 / 255, ge=0, le=1)
    """The ball's radius, for pixels in [0, 1]."""
    steps: int = Field(10, ge=1)
    """How many steps. All are taken, even after success."""
    alpha: float | None = Field(None, gt=0, le=1)
    """The step size. The default is eps / steps."""

    @model_validator(mode="after")
    def _is_offered_and_installed(self) -> Self:
        if self.name.casefold() not in _BY_FOLDED_NAME:
            raise unknown("torchattack name", self.name, OFFERED)
        if find_spec("torchattack") is None:
            raise BenchError('It needs torchattack. In a clone, run: pip install ".[transfer]"')
        return self

    def terms(self, task: Task) -> Terms:
        # They draw from torch's global generator, and most average their loss over the batch.
        return Terms(batched=False)

    def generate(self, cases: Batch, context: Context) -> Tensor:
        import torchattack

        attack = getattr(torchattack, _BY_FOLDED_NAME[self.name.casefold()])(
            context.victim,
            device=context.device,
            targeted=cases.target is not None,
            **self.model_dump(exclude={"name"}),
        )
        images: Tensor = attack(cases.clean, cases.source if cases.target is None else cases.target)
        return images
