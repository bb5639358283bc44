"""What the harness hands to a plugin. The judges are not in it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..cases.batch import Batch
from ..cases.case import Case
from ..data.tensors import rounded
from ..errors import BenchError
from ..plugins.base import Role
from ..tasks.schema import ClassifierSpec
from ..training.checkpoint import Checkpoint
from .diffusion import Diffusion
from .loaded import Models


@dataclass(frozen=True)
class Context:
    _models: Models
    _victim: ClassifierSpec | nn.Module
    _uses: Collection[Role]
    _exact: bool
    prepared: Mapping[str, Tensor]
    """What the plugin's preparation built, on the device."""
    report: Callable[[float], None]
    """Tells the progress bar what share of the work in hand is done, from 0 to 1."""

    @property
    def device(self) -> torch.device:
        return self._models.device

    @property
    def classes(self) -> Sequence[str]:
        return self._models.task.classes

    @property
    def size(self) -> int:
        """The height and width of the task's images."""
        return self._models.task.size

    @property
    def victim(self) -> nn.Module:
        """The classifier under attack, from float RGB in [0, 1] to logits."""
        self._require("victim")
        return self._models.classifier(self._victim, self._exact)

    @property
    def auxiliary(self) -> nn.Module:
        """A second classifier, which an attack may use to keep the source class."""
        self._require("auxiliary")
        assert self._models.task.auxiliary is not None
        return self._models.classifier(self._models.task.auxiliary, self._exact)

    @property
    def generator(self) -> Diffusion:
        self._require("generator")
        return self._models.generator(self._exact)

    @property
    def gan(self) -> nn.Module:
        """From N × 128 normal latents and N classes to images in [0, 1]."""
        self._require("gan")
        return self._models.gan()

    @property
    def margin(self) -> float:
        """The lead, in logits, at which every attack that stops at success stops."""
        self._require("victim")
        return self._models.task.margin

    @torch.no_grad()
    def surplus(self, images: Tensor, cases: Batch) -> Tensor:
        """Each image's lead as stored, less the task's margin. An attack stops at zero or more."""
        self._require("victim")
        logits = self._models.classifier(self._victim, exact=True)(rounded(images))
        return cases.lead(logits) - self.margin

    def _require(self, role: Role) -> None:
        if role not in self._uses:
            raise BenchError(
                f"A plugin read context.{role} without declaring it, so its cached results "
                f"could go stale. Add {role!r} to what its uses() returns."
            )


@dataclass(frozen=True)
class TrainingContext(Context):
    _cases: Callable[[int], Sequence[Case]]
    checkpoint: Checkpoint

    def batches(self, n: int, size: int) -> Iterator[Batch]:
        """The first n training cases, which no seed ever scores."""
        self._require("generator")
        cases = self._cases(n)
        self.report(0)  # Sampling them says nothing about the time that training takes.
        return (Batch.of(cases[first : first + size], self.device) for first in range(0, n, size))
