"""What the steps of one run share. Nothing here imports torch until a model is needed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MissingFileError
from ..keys import key_of
from ..models import files
from ..plugins.base import Role
from ..plugins.choice import Keyed
from ..store.identity import identify
from ..store.store import Store
from ..tasks.models import ClassifierSpec, ModelSpec, Pretrained
from ..tasks.schema import Task
from ..tasks.victims import named_victim

if TYPE_CHECKING:
    from torch import nn

    from ..models.loaded import Models

BATCH_SIZE = 16

Tally = Mapping[str, tuple[int, Mapping[int, str]]]
"""By the key of each set of images: how many were generated, and each case's error."""


@dataclass(frozen=True)
class Victim:
    label: str
    identity: str
    model: "ClassifierSpec | nn.Module"


@dataclass(frozen=True)
class Harness:
    task: Task
    store: Store
    device: str = "auto"
    precision: str = "auto"
    requested_batch_size: int | None = None
    data: Path | None = None
    compiles: bool | None = None
    shard: tuple[int, int] = (0, 1)
    """This process attacks the cases whose number leaves the first when divided by the second."""
    done_elsewhere: Tally = field(default_factory=dict)
    _identities: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def models(self) -> "Models":
        from ..models.device import Hardware
        from ..models.loaded import Models

        return Models(self.task, Hardware.choose(self.device, self.precision), self.compiles)

    @property
    def batch_size(self) -> int:
        return self.requested_batch_size or BATCH_SIZE

    @cached_property
    def attack_batch_size(self) -> int:
        return self.requested_batch_size or self.models.hardware.batch_size(self.task.size)

    @cached_property
    def as_filed(self) -> "Harness":
        """For training, which ignores what the command line changed in the task."""
        return self if self.task.as_filed is self.task else replace(self, task=self.task.as_filed)

    @cached_property
    def judges_identity(self) -> str:
        return key_of(list(map(self.identity, self.task.judges.values())))

    def identity(self, model: ModelSpec | Path | None) -> Any:
        """What stands for a model in keys: its settings, and its files' hash or hub commit."""
        if model not in self._identities:
            try:
                self._identities[model] = identify(self._pinned(model), self.store)
            except MissingFileError as error:
                raise MissingFileError(error.path, self.task.cure_for(error.path)) from None
        return self._identities[model]

    def inputs(self, uses: Collection[Role], victim: Victim) -> dict[str, Any]:
        """The part of a key that stands for the models that a step reads."""
        models = {role: self.identity(model) for role, model in self.task.models(uses).items()}
        return models | ({"victim": victim.identity} if "victim" in uses else {})

    def victims(
        self, wanted: "Collection[str | nn.Module | Keyed[nn.Module]]", after: Sequence[Victim] = ()
    ) -> list[Victim]:
        """Each distinct victim once. The default is the task's first."""
        items: list[Any] = []
        for item in wanted or [next(iter(self.task.victims))]:
            items += self.task.victims if item == "all" else [item]
        victims = {victim.identity: victim for victim in (*after, *map(self._victim, items))}
        return list(victims.values())

    def fetch(self, uses: Collection[Role], victims: Collection[Victim]) -> None:
        """Download all that a run needs, so that a missing model stops it before any long work."""
        # Going through `models` also checks the device first.
        task = self.models.task
        needed = (*task.models(uses).values(), *(v.model for v in victims), *task.judges.values())
        for model in dict.fromkeys(needed):
            if isinstance(model, Pretrained):
                self.identity(model)
                files.fetch(model)

    def _pinned(self, model: ModelSpec | Path | None) -> object:
        """With whatever may change under one name replaced by what it is now."""
        if not isinstance(model, ModelSpec):
            return model
        changes = {}
        if factory := getattr(model, "factory", None):
            from ..models.factory import factory_identity

            changes["factory"] = factory_identity(factory, getattr(model, "weights", None))
        elif isinstance(model, ClassifierSpec) and "." not in (model.torchvision or "."):
            tag = files.torchvision_weights(str(model.torchvision)).name
            changes["torchvision"] = f"{model.torchvision}.{tag}"
        elif isinstance(model, Pretrained) and not model.revision and files.repository_of(model):
            changes["revision"] = files.current_revision(model)
        return model.model_copy(update=changes)

    def _victim(self, item: "str | nn.Module | Keyed[nn.Module]") -> Victim:
        if isinstance(item, str):
            spec = named_victim(self.task, item)
            return Victim(item, key_of(self.identity(spec)), spec)

        from ..models.live import frozen_copy, module_identity

        if isinstance(item, Keyed):
            return Victim(item.key, key_of("keyed", item.key), frozen_copy(item.value))
        module = frozen_copy(item)
        identity = module_identity(module, self.task.size)
        return Victim(f"{type(module).__name__}-{identity[:6]}", identity, module)
