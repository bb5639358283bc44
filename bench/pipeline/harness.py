"""What the steps of one run share. Nothing here imports torch until a model is needed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import unknown
from ..keys import key_of
from ..plugins.base import Role
from ..plugins.choice import Keyed
from ..store.identity import identify
from ..store.store import Store
from ..tasks.schema import ClassifierSpec, Pretrained, Task

if TYPE_CHECKING:
    from torch import nn

    from ..models.loaded import Models

BATCH_SIZE = 16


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
    _identities: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def models(self) -> "Models":
        from ..models.device import Hardware
        from ..models.loaded import Models

        return Models(self.task, Hardware.choose(self.device, self.precision))

    @property
    def batch_size(self) -> int:
        return self.requested_batch_size or BATCH_SIZE

    @property
    def attack_batch_size(self) -> int:
        """Gradients take memory, and on a CPU a larger batch is no faster."""
        return self.requested_batch_size or (8 if self.models.device.type == "cpu" else BATCH_SIZE)

    @cached_property
    def as_filed(self) -> "Harness":
        """For training, which ignores what the command line changed in the task."""
        return self if self.task.as_filed is self.task else replace(self, task=self.task.as_filed)

    @cached_property
    def judges_identity(self) -> str:
        return key_of(list(map(self.identity, self.task.judges.values())))

    def identity(self, model: Pretrained | Path | None) -> Any:
        """What stands for a model in keys: its settings, and its files' hash or hub commit."""
        if model not in self._identities:
            pinned = model
            if isinstance(model, Pretrained) and model.hub and not model.revision:
                from ..models.weights import fetch

                # The hub's cache names each snapshot's folder after its commit.
                pinned = model.model_copy(update={"revision": fetch(model).name})
            self._identities[model] = identify(pinned, self.store)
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
        from ..models.weights import fetch

        # Going through `models` also checks the device first.
        task = self.models.task
        needed = (*task.models(uses).values(), *(v.model for v in victims), *task.judges.values())
        for model in dict.fromkeys(needed):
            if isinstance(model, Pretrained):
                fetch(model)

    def _victim(self, item: "str | nn.Module | Keyed[nn.Module]") -> Victim:
        if isinstance(item, str):
            if item not in self.task.victims:
                raise unknown("victim", item, self.task.victims)
            spec = self.task.victims[item]
            return Victim(item, key_of(self.identity(spec)), spec)

        from ..models.live import frozen_copy, module_identity

        if isinstance(item, Keyed):
            return Victim(item.key, key_of("keyed", item.key), frozen_copy(item.value))
        module = frozen_copy(item)
        identity = module_identity(module, self.task.size)
        return Victim(f"{type(module).__name__}-{identity[:6]}", identity, module)
