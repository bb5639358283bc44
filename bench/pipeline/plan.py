"""What a run is to do, as plain data. `planner.py` makes it, and `runner.py` carries it out.

Parts are compared by identity: the planner makes one object for each, however often it is needed.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..data.listing import Listed
from ..plugins.choice import Chain, Choice
from ..tasks.case import Stream
from ..tasks.models import ClassifierSpec
from ..tasks.networks import Network
from ..tasks.schema import Task

CONTROL = "clean"
UNDEFENDED = "none"
WORST_CASE = "worst-case"


@dataclass(frozen=True)
class Model:
    """A victim or a judge."""

    label: str
    key: str
    network: Network
    members: tuple["Model", ...] = ()
    """The victims that an ensemble is made of."""

    @property
    def parts(self) -> tuple["Model", ...]:
        """An ensemble's members, or else the model itself."""
        return self.members or (self,)

    def overlaps(self, other: "Model") -> bool:
        """Whether an attack on one of the two has had the gradients of any part of the other."""
        return bool({part.weights for part in self.parts} & {part.weights for part in other.parts})

    @property
    def weights(self) -> object:
        """Equal for one network that is named twice, even at another size or under another head."""
        spec = self.network
        if not isinstance(spec, ClassifierSpec):
            return self.key
        return spec.repository or spec.source, spec.weights


@dataclass(frozen=True)
class LabelledFiles:
    folder: Path
    images: list[Listed]
    targets_listed: bool


@dataclass(frozen=True, eq=False)
class CaseSet:
    """The first n cases of one stream."""

    task: Task
    stream: Stream
    n: int
    key: str
    files: LabelledFiles | None = None
    """The images that the cases are read from. Without them, the task's generator draws them."""

    def first(self, n: int) -> "CaseSet":
        """The same stream with n cases, or as many as there are files."""
        return replace(self, n=min(n, len(self.files.images)) if self.files else n)


@dataclass(frozen=True)
class HeldOut:
    """Clean images to train or calibrate on. They are like the scored ones, but never scored."""

    cases: CaseSet
    identity: object


@dataclass(frozen=True, eq=False)
class Training:
    """The training that a plugin needs before it can run."""

    plugin: Choice
    task: Task
    victim: Model
    models: dict[str, Any]
    """Maps the role of each model that the training reads to that model's identity."""
    data: HeldOut | None
    teachers: dict[str, "ImageSet"] = field(default_factory=dict)
    """Maps each attack that it learns from to that attack's images of the training cases."""


@dataclass(frozen=True, eq=False)
class Step:
    """An attack or a defense, with all that it is handed."""

    plugin: Choice
    models: dict[str, Any]
    """Maps the role of each model that the plugin reads to that model's identity."""
    training: Training | None


@dataclass(frozen=True, eq=False)
class DefendedVictim:
    task: Task
    victim: Model
    chain: Chain
    defenses: list[Step]
    calibration: HeldOut | None
    """The images that set its detectors' thresholds, if it has detectors."""


@dataclass(frozen=True, eq=False)
class ImageSet:
    """The images that one attack makes of some cases."""

    attack: Step
    cases: CaseSet
    surrogate: Model
    """The model that the attack is given, if it takes one. Others may score the images."""
    adapts_to: DefendedVictim | None = None

    @property
    def made_against(self) -> str | None:
        return self.surrogate.label if "victim" in self.attack.plugin.uses else None

    def knows(self, victim: Model) -> bool:
        """Whether the attack was given this victim, alone or in an ensemble."""
        return bool(self.made_against) and self.surrogate.overlaps(victim)


@dataclass(frozen=True, eq=False)
class Job:
    """One set of images, and the defended victims that score it. Each of those gives a row."""

    images: ImageSet
    scored_by: list[DefendedVictim]
    control: ImageSet | None
    """The unattacked images that it is compared with, case by case. A control names itself."""
    plain: ImageSet | None = None
    """For adaptive images, the same attack's images made without knowing of the defense."""


@dataclass(frozen=True)
class Plan:
    task: Task
    jobs: list[Job]
    victims: list[Model]
    """Every classifier that answers for a row, which includes a defense's robust model."""
    judges: list[Model]
    metrics: list[Choice]
    held_out_folder: CaseSet | None = None
    """All of `--data`, which must hold no image that is scored."""

    @property
    def image_sets(self) -> list[ImageSet]:
        sets = (images for job in self.jobs for images in (job.control, job.plain, job.images))
        return list(dict.fromkeys(filter(None, sets)))

    @property
    def defended(self) -> list[DefendedVictim]:
        return list(dict.fromkeys(each for job in self.jobs for each in job.scored_by))

    @property
    def trainings(self) -> list[Training]:
        attacks = [images.attack for images in self.image_sets]
        return trainings_of([*attacks, *(step for each in self.defended for step in each.defenses)])


def trainings_of(steps: list[Step]) -> list[Training]:
    """The trainings that the steps need, each after those of the attacks that it learns from."""
    ordered: list[Training] = []
    for training in filter(None, (step.training for step in steps)):
        ordered += [*trainings_of([each.attack for each in training.teachers.values()]), training]
    return list(dict.fromkeys(ordered))
