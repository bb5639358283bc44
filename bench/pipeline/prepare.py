"""A plugin's training or calibration: shipped with the task, cached, or built on first use."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..cases.case import TRAINING
from ..errors import BenchError
from ..keys import key_of
from ..output.progress import notify, progress
from ..plugins.base import Role
from ..plugins.choice import Choice
from ..store.entry import Entry
from ..store.shelf import Shelf
from .harness import Harness, Victim
from .sampled_cases import SampledCases

if TYPE_CHECKING:
    from ..models.weights import Tensors

_NAME = "tensors"


@dataclass(frozen=True)
class Prepared:
    harness: Harness
    choice: Choice
    victim: Victim

    @property
    def uses(self) -> list[Role]:
        """The models that are still needed to build this."""
        declared = self.choice.description.preparation
        return declared.uses if declared and not self.is_ready() else []

    @property
    def file_name(self) -> str:
        """What this is called in a task's `artifacts` folder."""
        return f"{self.choice.label.partition(':')[0]}-{self._key[:16]}.safetensors"

    def is_ready(self) -> bool:
        return not self.choice.description.preparation or bool(self._found())

    def digest(self) -> str | None:
        """A hash of the tensors, for keys: training twice does not give the same ones."""
        if not self.choice.description.preparation:
            return None
        source = self._found() or self.build()
        return source.checksum if isinstance(source, Entry) else self.harness.store.content(source)

    def tensors(self) -> "Tensors":
        from ..models.weights import unpack

        if not self.choice.description.preparation:
            return {}
        source = self._found() or self.build()
        tensors = unpack(source.payload() if isinstance(source, Entry) else source)
        return {name: tensor.to(self.harness.models.device) for name, tensor in tensors.items()}

    def build(self) -> Entry:
        """The cached tensors, trained first if need be. It ignores the shipped ones."""
        while not (entry := self._shelf.get(_NAME)):
            notify(f"{self.choice.label} needs training on {self.harness.task.name}, once.")
            self._shelf.share_out([_NAME], 1, lambda _: self._train())
        return entry

    @cached_property
    def _cases(self) -> SampledCases:
        return SampledCases(self.harness, TRAINING)

    @cached_property
    def _key(self) -> str:
        declared = self.choice.description.preparation
        assert declared is not None
        models = self.harness.inputs(declared.uses, self.victim)
        cases = (
            (self._cases.key, self._cases.task.targets) if "generator" in declared.uses else None
        )
        return key_of(declared.model_dump(), self.choice.code, models, cases)

    @cached_property
    def _shelf(self) -> Shelf:
        label = f"{self.choice.label}, {self.harness.task.name}, {self.victim.label}"
        return self.harness.store.shelf(
            "prepared", key_of(self._key, self.harness.precision), label
        )

    def _found(self) -> Path | Entry | None:
        folder = self.harness.task.artifacts
        shipped = folder.glob(f"*-{self._key[:16]}.safetensors") if folder else iter(())
        return next(shipped, None) or self._shelf.get(_NAME)

    def _train(self) -> None:
        import torch

        from ..models.context import TrainingContext
        from ..models.weights import halved, pack
        from ..training.checkpoint import Checkpoint

        harness, checkpoint = self.harness, Checkpoint(self._shelf)
        preparation = self.choice.plugin().preparation()
        with progress(f"Training {self.choice.label}", 1) as report, harness.models.seeded(0):
            context = TrainingContext(
                harness.models,
                self.victim.model,
                preparation.uses(),
                False,
                {},
                report,
                self._cases.first,
                checkpoint,
            )
            tensors = halved(dict(preparation.build(context)))
        if not all(torch.isfinite(tensor).all() for tensor in tensors.values()):
            checkpoint.discard()
            raise BenchError(f"Training {self.choice.label} diverged. Lower its learning rate.")
        made_by: dict[str, object] = {
            "command": f"bench train attack {self.choice.label} --task {self._cases.task.name} "
            f"--victim {self.victim.label}",
            "data": "the task's training cases",
            "seed": 0,
            "parameters": preparation.model_dump(mode="json"),
            **harness.models.hardware.record(),
        }
        self._shelf.put(_NAME, {}, pack(tensors, made_by))
        checkpoint.discard()
