"""Makes the parts of a plan, for runs and boards alike. It checks each, and computes nothing."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import compute
from ..data.listing import content_of
from ..errors import BenchError, UnsupportedError
from ..keys import key_of
from ..plugins.catalog import Catalog
from ..plugins.choice import Chain, Choice, Keyed, links_of
from ..store.store import Store
from ..tasks.case import CALIBRATION, TRAINING, Stream
from ..tasks.models import ModelSpec
from ..tasks.networks import Ensemble
from ..tasks.schema import LISTED, Role, Task
from ..tasks.victims import named_victim, names_a_victim
from .cases import listed_cases, sampled_cases
from .identity import identity_of
from .plan import (
    CONTROL,
    CaseSet,
    DefendedVictim,
    HeldOut,
    ImageSet,
    Job,
    Model,
    Plan,
    Step,
    Training,
)

if TYPE_CHECKING:
    from torch import nn

Victim: TypeAlias = "str | Ensemble | nn.Module | Keyed[nn.Module]"


class Planner:
    def __init__(
        self, task: Task, store: Store, data: Path | None = None, folder: Path | None = None
    ) -> None:
        """`data` is `--data`. Relative paths start from `folder`, or else the working folder."""
        if data and task.samples:
            raise BenchError(f"{task.name} trains and calibrates on its own samples. Drop --data.")
        self.task, self.catalog = task, Catalog(task, store, folder)
        self._store, self._data = store, data
        # Training ignores what the command line changed in the task, so that nothing is retrained.
        self._filed = self if task.as_filed is task else Planner(task.as_filed, store, None, folder)
        self.identity, self._held_out = cache(self._identity), cache(self._hold_out)
        self._made: dict[object, Any] = {}

    def victims(self, wanted: Collection[Victim] = ()) -> list[Model]:
        """Each distinct victim once. The default is the task's first."""
        items: list[Any] = []
        for item in wanted or [next(iter(self.task.victims))]:
            items += self.task.victims if item == "all" else [item]
        return list({victim.key: victim for victim in map(self._victim, items)}.values())

    def ensemble(self) -> list[Model]:
        """The first victim and the auxiliary classifier, or without one the second victim."""
        if auxiliary := self.task.auxiliary:
            return [
                *self.victims(),
                Model("auxiliary", key_of(self.identity(auxiliary)), auxiliary),
            ]
        return self.victims(list(self.task.victims)[:2])

    def judges(self) -> list[Model]:
        return [
            Model(f"judge {name}", key_of(key_of([self.identity(judge)]), 0), judge)
            for name, judge in self.task.judges.items()
        ]

    def cases(self, stream: Stream, n: int | None = None) -> CaseSet:
        """The task's cases. By default they are its `n`, or without a generator all its files."""
        task = self.task
        if task.samples:
            return self.samples(stream, n)
        if not task.path:
            raise BenchError(
                f"The task {task.name} needs a folder of images: {task.name}:path=DIR."
            )
        cases = listed_cases(task, stream, task.path, task.targets == LISTED, n=n)
        if n and n > cases.n:
            raise BenchError(f"{task.path} holds {cases.n} cases, not {n}. Lower -n.")
        # A generator's attacks are slow, and its data sets hold thousands of images.
        return cases.first(n or (task.n if task.inverts else cases.n))

    def samples(self, stream: Stream, n: int | None = None) -> CaseSet:
        task, screeners = self.task, list(map(self.identity, self.task.screened_by))
        return sampled_cases(task, stream, n or task.n, self.identity(task.generator), screeners)

    def step(self, plugin: Choice, victim: Model) -> Step:
        """Raises BenchError if a model or data that the plugin needs is not to be had."""
        edits_samples = plugin.kind == "attack" and "generator" in plugin.uses
        if self.task.inverts and edits_samples and not plugin.description.terms.takes_real_images:
            raise UnsupportedError(
                f"{plugin.label} uses the generator, and does not say that it can start from a "
                "real image. Step with context.generator_for(cases), and set `takes_real_images` "
                "in its terms()."
            )
        return Step(plugin, self._models(plugin.uses, victim), self._training(plugin, victim))

    def defended(self, victim: Model, chain: Chain) -> DefendedVictim:
        if (key := (victim, chain.label, chain.identity)) not in self._made:
            defenses = [self.step(link, victim) for link in chain.links]
            calibration = self._held_out(CALIBRATION) if chain.detects else None
            self._made[key] = DefendedVictim(self.task, victim, chain, defenses, calibration)
        defended: DefendedVictim = self._made[key]
        return defended

    def job(
        self,
        attack: Choice,
        cases: CaseSet,
        surrogate: Model,
        scored_by: list[DefendedVictim],
        adapts_to: DefendedVictim | None = None,
    ) -> Job:
        images = self._images(attack, cases, surrogate, adapts_to)
        control = self.catalog.control_of(attack)
        if not control and attack.description.terms.paired:
            control = self.catalog.choose("attack", CONTROL)
        plain = self._images(attack, cases, surrogate) if adapts_to else None
        if control:
            return Job(images, scored_by, self._images(control, cases, surrogate), plain)
        return Job(images, scored_by, images if attack.is_control else None, plain)

    def plan(self, jobs: list[Job], metrics: Sequence[Choice]) -> Plan:
        data = (
            listed_cases(self._filed.task, CALIBRATION, self._data, False) if self._data else None
        )
        defended = [each for job in jobs for each in job.scored_by]
        victims = list(dict.fromkeys(part for each in defended for part in each.victim.parts))
        robust = self.task.robust
        if robust and any("robust" in link.uses for each in defended for link in each.chain.links):
            victims.append(Model("`robust`", str(self.identity(robust)), robust))
        return Plan(self.task, jobs, victims, self.judges(), list(metrics), data)

    def _images(
        self,
        attack: Choice,
        cases: CaseSet,
        surrogate: Model,
        against: DefendedVictim | None = None,
    ) -> ImageSet:
        key = (attack.label, attack.identity, cases, "victim" in attack.uses and surrogate, against)
        if key not in self._made:
            self._made[key] = ImageSet(self.step(attack, surrogate), cases, surrogate, against)
        images: ImageSet = self._made[key]
        return images

    def _training(self, plugin: Choice, victim: Model) -> Training | None:
        if not (declared := plugin.description.preparation):
            return None
        filed, models = self._filed, self._models(declared.uses, victim)
        if "cases" not in declared.uses:
            return Training(plugin, filed.task, victim, models, None)
        # Training images are made against the task's first victim, so that one result serves all.
        data, first = self._held_out(TRAINING), filed.victims()[0]
        teachers = {
            name: filed._images(filed.catalog.choose("attack", name), data.cases, first)
            for name in plugin.description.taught_by
        }
        return Training(plugin, filed.task, victim, models, data, teachers)

    def _hold_out(self, stream: str) -> HeldOut:
        """The generator's training or calibration stream, or else one half of `--data`."""
        task = self._filed.task
        # A threshold that was set on samples would not give real images its false-positive rate.
        if task.generator and not (self.task.inverts and stream == CALIBRATION):
            cases = self._filed.samples(stream)
            return HeldOut(cases, (cases.key, task.targets))
        if self._data is None:
            raise BenchError(
                f"On {self.task.name}, {stream} needs clean images that are not scored. "
                "Add --data DIR, a folder labelled like the task's own."
            )
        half = slice(stream == CALIBRATION, None, 2)
        cases = listed_cases(task, stream, self._data, task.targets == LISTED, half)
        return HeldOut(cases, key_of(cases.key, content_of(self._data, self._store), task.targets))

    def _models(self, roles: Collection[Role], victim: Model) -> dict[str, Any]:
        models = {role: self.identity(model) for role, model in self.task.models(roles).items()}
        return models | ({"victim": victim.key} if "victim" in roles else {})

    def _identity(self, model: ModelSpec | Path | None) -> Any:
        return identity_of(model, self.task, self._store)

    def _victim(self, item: Victim) -> Model:
        if isinstance(item, str) and item not in self.task.victims:
            # A plus in a path joins nothing.
            parts = [part.strip() for part in links_of(item)]
            if len(parts) > 1 and all(names_a_victim(self.task, part) for part in parts):
                item = Ensemble(*parts)
        if isinstance(item, Ensemble):
            return _ensemble_of(self.victims(item.members))
        if isinstance(item, str):
            spec = named_victim(self.task, item, self.catalog.folder)
            return Model(item, key_of(self.identity(spec)), spec)
        module = compute.load.live.frozen_copy(item.value if isinstance(item, Keyed) else item)
        if isinstance(item, Keyed):
            return Model(item.key, key_of("keyed", item.key), module)
        key = compute.load.live.module_identity(module, self.task.size)
        return Model(f"{type(module).__name__}-{key[:6]}", key, module)


def _ensemble_of(victims: list[Model]) -> Model:
    members = list({part.key: part for victim in victims for part in victim.parts}.values())
    if len(members) < 2:
        raise BenchError("An ensemble needs two or more different victims.")
    key = key_of("ensemble", sorted(member.key for member in members))
    network = Ensemble(*(member.network for member in members))
    return Model("+".join(member.label for member in members), key, network, tuple(members))
