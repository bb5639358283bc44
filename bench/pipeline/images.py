"""cases → attack → stored 8-bit images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from ..cases.case import Case
from ..keys import key_of
from ..plugins.attack import Terms
from ..plugins.base import Role
from ..plugins.choice import Choice
from ..store.entry import Entry
from ..store.shelf import Shelf
from .case_set import CaseSet
from .harness import Harness, Victim
from .prepare import Prepared

if TYPE_CHECKING:
    from .defended import DefendedVictim


@dataclass
class Images:
    """What one attack made of some cases."""

    key: str
    terms: Terms
    entries: dict[Case, Entry]
    """Each payload is a PNG, and each record's `pixels` is a hash of its pixels."""
    generated: int = 0
    errors: dict[int, str] = field(default_factory=dict)

    def time(self) -> list[dict[str, object]]:
        """The mean seconds a case took when it was computed, for each hardware that was used."""
        seconds: dict[tuple[str, str], list[float]] = {}
        for entry in self.entries.values():
            record = entry.record
            seconds.setdefault((record["device"], record["precision"]), []).append(
                record["seconds"]
            )
        return [
            {"device": device, "precision": precision, "n": len(each), "seconds": fmean(each)}
            for (device, precision), each in seconds.items()
        ]


@dataclass(frozen=True)
class AttackStep:
    harness: Harness
    attack: Choice
    victim: Victim
    case_set: CaseSet
    against: "DefendedVictim | None" = None
    """The defense that the attack adapts to."""

    def needs(self) -> list[Role] | None:
        """The models that it takes to finish, or None if every image is stored."""
        if self.case_set.stored and self._is_trained():
            _, errors = self.harness.done_elsewhere.get(self._key, (0, {}))
            if all(entry or case.index in errors for case, entry in self._found.items()):
                return None
        return [*self.attack.description.step.uses, *self.prepared.uses, *self.case_set.uses]

    def stored(self) -> list[Entry]:
        """The images that the cache holds. It computes nothing to find them."""
        cases = self.case_set.source.stored_prefix(self.case_set.n)
        if not self._is_trained():
            return []
        return [entry for case in cases if (entry := self._shelf.get(case.id))]

    def prepare(self) -> str | None:
        """Train the attack if need be. Returns the hash of its weights, if it has any."""
        return self.prepared.digest()

    def run(self) -> Images:
        generated, errors = self.harness.done_elsewhere.get(self._key, (0, {}))
        images = Images(self._key, self.attack.description.terms, {}, generated, dict(errors))
        entries, (shard, shards) = dict(self._found), self.harness.shard
        # Training needs all of its cases, whichever worker does it.
        shared = isinstance(self.case_set.source.stream, int)
        own = (case for case in entries if not shared or case.index % shards == shard)
        if missing := [case for case in own if not entries[case] and case.index not in errors]:
            self._generate(missing, images)
            entries |= {case: self._shelf.get(case.id) for case in missing}
        images.entries = {case: entry for case, entry in entries.items() if entry}
        return images

    def _is_trained(self) -> bool:
        steps = [self.prepared, *(self.against.prepared if self.against else ())]
        return all(step.is_ready() for step in steps)

    @cached_property
    def _found(self) -> dict[Case, Entry | None]:
        """What the cache held at first look. Reading an entry hashes it, so do that once."""
        return {case: self._shelf.get(case.id) for case in self.case_set.cases}

    @cached_property
    def prepared(self) -> Prepared:
        return Prepared(self.harness, self.attack, self.victim)

    @cached_property
    def recipe(self) -> str:
        """A hash of all that the images depend on, apart from the cases and the precision."""
        harness, uses = self.harness, self.attack.description.step.uses
        return key_of(
            self.attack.identity,
            self.prepared.digest(),
            harness.inputs(uses, self.victim),
            harness.task.margin if "victim" in uses else None,
            self.against and self.against.scorer.key,
        )

    @cached_property
    def _key(self) -> str:
        precision = self.harness.precision if self.attack.description.step.uses else None
        return key_of(self.case_set.source.key, self.recipe, precision)

    @cached_property
    def _shelf(self) -> Shelf:
        victim = [self.victim.label] if "victim" in self.attack.description.step.uses else []
        label = [
            self.attack.label,
            self.harness.task.name,
            *victim,
            *([f"adaptive to {self.against.chain.label}"] if self.against else []),
            f"seed {self.case_set.source.stream}",
        ]
        return self.harness.store.shelf("images", self._key, ", ".join(label))

    def _generate(self, cases: Sequence[Case], images: Images) -> None:
        from ..models.adaptive import Adaptive
        from ..models.context import Context
        from .clean_paths import CleanPaths
        from .generation import Generation

        harness, attack = self.harness, self.attack.plugin()
        adaptive, batched = None, images.terms.batched
        if against := self.against:
            adaptive = Adaptive(against.scorer.classifier, against.stand_in(), against.chain.draws)
            # An alarm joins one case's goal, and random draws come from one case's seed.
            batched = batched and not (against.chain.detects or against.chain.draws)
        context = Context(
            harness.models,
            self.victim.model,
            attack.uses(),
            prepared=self.prepared.tensors(),
            adaptive=adaptive,
            batch_size=harness.attack_batch_size if batched else 1,
            _paths=CleanPaths(harness, self.case_set.source.key, {c.index: c for c in cases}),
        )
        refills = batched and images.terms.refills
        generation = Generation(attack, context, harness.models, self._shelf, refills)
        generation.run(self.attack.label, cases)
        images.generated += generation.generated
        images.errors |= generation.errors
