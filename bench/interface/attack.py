"""The attack interface."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..tasks.schema import Role, Task
from .base import Plugin

if TYPE_CHECKING:
    from torch import Tensor

    from .batch import Batch
    from .context import Context


@dataclass(frozen=True)
class Output:
    """One finished case. It is stored as soon as it is yielded."""

    case: int
    """The case's number, from `Batch.index`."""
    image: "Tensor | None"
    """3 × H × W floats in [0, 1]. None forfeits the case, which counts as a failure."""
    notes: Mapping[str, float] = field(default_factory=dict)
    """Figures to keep with the case, such as the passes that it took."""


@dataclass(frozen=True)
class Terms:
    """How an attack is to be run and compared, where that differs from the usual."""

    batched: bool = True
    """False hands over one case at a time, with torch's global generator seeded for it."""
    refills: bool = False
    """True hands over several batches at once, for `Stopping` to let in as others finish."""
    attends: bool = False
    """True says that it shows the victim only the cases last given to `context.attend`, in their
    order. An alarm can then join each row's own goal, so it may take a batch against a detector."""
    takes_real_images: bool = False
    """For one that uses the generator: True says that it steps with `context.generator_for`."""
    paired: bool = True
    """False says that its images do not start from the cases' clean ones."""
    control: dict[str, str] | None = None
    """Parameters that turn it into a control of its own, which the table then carries too."""
    metered: bool = True
    """False says that the work was done elsewhere, so its cost is unknown."""
    doubt: str | None = None
    """Why its images cannot be compared with other attacks'. Such a row is not ranked."""
    own_cases: Path | None = None
    """A labelled folder whose images replace the task's cases. Such a row is not ranked."""
    made_for: dict[int, dict[str, int]] = field(default_factory=dict)
    """Maps a case's number to the `seed`, `attempt`, `label` and `target` its image assumes."""
    paired_by_name: Path | None = None
    """Images that only their names tie to the cases, so the harness checks that they look alike."""


class Attack(Plugin):
    def terms(self, task: Task) -> Terms:
        return Terms()

    def uses(self) -> set[Role]:
        return {"victim"}

    @abstractmethod
    def generate(self, cases: "Batch", context: "Context") -> "Tensor | Iterable[Output]":
        """Return one image for each case, or yield each as it finishes.

        A case's result must not depend on the rest of the batch: sum losses over it, and draw
        random numbers with `cases.randn`.
        """
