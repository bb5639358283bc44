"""A plugin's training: shipped with the task, cached, or done on first use."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..cases.case import TRAINING, Case
from ..errors import BenchError
from ..keys import key_of
from ..output.progress import notify, progress
from ..plugins.base import Role
from ..plugins.choice import Choice, choose
from ..plugins.image_metric import Encode
from ..store.entry import Entry
from ..store.shelf import Shelf
from .case_set import CaseSet
from .harness import Harness, Victim
from .held_out import held_out, held_out_identity, held_out_set
from .listed_cases import ListedCases

if TYPE_CHECKING:
    from ..models.weights import Tensors
    from .images import AttackStep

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
        if not declared or self.is_ready():
            return []
        taught_by = (
            role for attack in self._attacks.values() for role in attack.description.step.uses
        )
        return [*declared.uses, *taught_by]

    @property
    def file_name(self) -> str:
        """What this is called in a task's `artifacts` folder."""
        return f"{Path(self.choice.label.partition(':')[0]).stem}-{self._key[:16]}.safetensors"

    def is_ready(self) -> bool:
        return not self.choice.description.preparation or bool(self._found())

    def digest(self) -> str | None:
        """A hash of the tensors, for keys: training twice does not give the same ones."""
        source = self._source
        if isinstance(source, Path):
            return self.harness.store.content(source)
        return source.checksum if source else None

    def tensors(self) -> "Tensors":
        from ..models.weights import unpack

        if not (source := self._source):
            return {}
        tensors = unpack(source.payload() if isinstance(source, Entry) else source)
        return {name: tensor.to(self.harness.models.device) for name, tensor in tensors.items()}

    def build(self) -> Entry:
        """The cached tensors, trained first if need be. It ignores the shipped ones."""
        while not (entry := self._shelf.get(_NAME)):
            notify(f"{self.choice.label} needs training on {self.harness.task.name}, once.")
            self._shelf.share_out([_NAME], 1, lambda _: self._train())
        return entry

    @cached_property
    def _source(self) -> Path | Entry | None:
        return (self._found() or self.build()) if self.choice.description.preparation else None

    @cached_property
    def _attacks(self) -> dict[str, Choice]:
        task, store = self.harness.task.as_filed, self.harness.store
        return {
            spec: choose("attack", spec, task, store) for spec in self.choice.description.taught_by
        }

    def _attack_step(self, spec: str, cases: CaseSet) -> "AttackStep":
        """Training images are made against the task's first victim, so one result serves all."""
        from .images import AttackStep

        harness = self.harness.as_filed
        return AttackStep(harness, self._attacks[spec], harness.victims([])[0], cases)

    @cached_property
    def _key(self) -> str:
        declared = self.choice.description.preparation
        assert declared is not None
        models = self.harness.inputs(declared.uses, self.victim)
        data: list[object] = [None]
        if "cases" in declared.uses:
            source = held_out(self.harness, TRAINING)
            recipes = [self._attack_step(spec, CaseSet(source, 0)).recipe for spec in self._attacks]
            data = [held_out_identity(source), *recipes]
        return key_of(declared.model_dump(), self.choice.code, models, *data)

    @cached_property
    def _shelf(self) -> Shelf:
        label = f"{self.choice.label}, {self.harness.task.name}, {self.victim.label}"
        return self.harness.store.shelf(
            "prepared", key_of(self._key, self.harness.precision), label
        )

    def _found(self) -> Path | Entry | None:
        shipped = self.harness.task.artifact(f"*-{self._key[:16]}.safetensors")
        return shipped or self._shelf.get(_NAME)

    def _training_cases(self, n: int, attack: str | None, folder: Path | None) -> list[Case]:
        """Given an attack, its images take the place of the clean ones."""
        if folder:
            listed = ListedCases(self.harness.as_filed, TRAINING, folder, False)
            return listed.first(min(n, listed.default_n))
        cases = held_out_set(self.harness, TRAINING, n)
        if attack is None:
            return cases.cases
        images = self._attack_step(attack, cases).run()
        for case, reason in images.errors.items():
            raise BenchError(f"{attack} failed on training case {case}: {reason}")
        return [replace(case, clean=entry) for case, entry in images.entries.items()]

    def _encoder(self, metric: str) -> Encode:
        choice = choose("metric", metric, None, self.harness.store)
        encoder: Encode = choice.plugin().encoder().load(self.harness.models.device)
        return encoder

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
                report=report,
                _cases=self._training_cases,
                encoder=self._encoder,
                checkpoint=checkpoint,
            )
            tensors = halved(dict(preparation.build(context)))
        if not all(torch.isfinite(tensor).all() for tensor in tensors.values()):
            checkpoint.discard()
            raise BenchError(f"Training {self.choice.label} diverged. Lower its learning rate.")
        made_by: dict[str, object] = {
            "command": f"bench train {self.choice.kind} {self.choice.label} "
            f"--task {harness.task.as_filed.name} --victim {self.victim.label}",
            "data": "the task's training cases",
            "seed": 0,
            "parameters": preparation.model_dump(mode="json"),
            **harness.models.hardware.record(),
        }
        self._shelf.put(_NAME, {}, pack(tensors, made_by))
        checkpoint.discard()
