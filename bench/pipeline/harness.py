"""What the steps of one run share. Nothing here imports torch until a model is needed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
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
    batch_size: int = 16

    @cached_property
    def models(self) -> "Models":
        from ..models.device import Hardware
        from ..models.loaded import Models

        return Models(self.task, Hardware.choose(self.device, self.precision))

    @cached_property
    def judges_identity(self) -> str:
        return key_of(identify(list(self.task.judges.values()), self.store))

    def victims(self, wanted: "Collection[str | nn.Module | Keyed[nn.Module]]") -> list[Victim]:
        """Each distinct victim once. The default is the task's first."""
        items: list[Any] = []
        for item in wanted or [next(iter(self.task.victims))]:
            items += self.task.victims if item == "all" else [item]
        victims = {victim.identity: victim for victim in map(self._victim, items)}
        return list(victims.values())

    def inputs(self, uses: Collection[Role], victim: Victim) -> dict[str, Any]:
        """The part of a key that stands for the models that a step reads."""
        return {
            role: victim.identity if role == "victim" else self._role_identity(role)
            for role in uses
        }

    def fetch(self, uses: Collection[Role], victims: Collection[Victim]) -> None:
        """Download all that a run needs, so that a missing model stops it before any long work."""
        from ..models.weights import fetch

        models = [getattr(self.task, role) for role in sorted(uses) if role != "victim"]
        models += [victim.model for victim in victims]
        for model in (*models, *self.models.task.judges.values()):
            if isinstance(model, Pretrained):
                fetch(model)

    def _role_identity(self, role: Role) -> Any:
        return identify(getattr(self.task, role), self.store)

    def _victim(self, item: "str | nn.Module | Keyed[nn.Module]") -> Victim:
        if isinstance(item, str):
            if item not in self.task.victims:
                raise unknown("victim", item, self.task.victims)
            spec = self.task.victims[item]
            return Victim(item, key_of(identify(spec, self.store)), spec)

        from ..models.live import frozen_copy, module_identity

        if isinstance(item, Keyed):
            return Victim(item.key, key_of("keyed", item.key), frozen_copy(item.value))
        module = frozen_copy(item)
        identity = module_identity(module, self.task.size)
        return Victim(f"{type(module).__name__}-{identity[:6]}", identity, module)
