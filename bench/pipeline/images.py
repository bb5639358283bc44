"""cases → attack → stored 8-bit images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from ..cases.case import Case
from ..keys import bytes_digest, key_of
from ..output.progress import progress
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
        if self.case_set.stored and self._prepared.is_ready() and all(self._found.values()):
            return None
        return [*self.attack.description.step.uses, *self._prepared.uses, *self.case_set.uses]

    def prepare(self) -> str | None:
        """Train the attack if need be. Returns the hash of its weights, if it has any."""
        return self._prepared.digest()

    def run(self) -> Images:
        images = Images(self._key, self.attack.description.terms, {})
        entries = dict(self._found)
        if missing := [case for case, entry in entries.items() if not entry]:
            self._generate(missing, images)
            entries |= {case: self._shelf.get(case.id) for case in missing}
        images.entries = {case: entry for case, entry in entries.items() if entry}
        return images

    @cached_property
    def _found(self) -> dict[Case, Entry | None]:
        """What the cache held at first look. Reading an entry hashes it, so do that once."""
        return {case: self._shelf.get(case.id) for case in self.case_set.cases}

    @cached_property
    def _prepared(self) -> Prepared:
        return Prepared(self.harness, self.attack, self.victim)

    @cached_property
    def recipe(self) -> str:
        """A hash of all that the images depend on, apart from the cases and the precision."""
        harness, uses = self.harness, self.attack.description.step.uses
        return key_of(
            self.attack.identity,
            self._prepared.digest(),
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
        from ..data.images import encode_png
        from ..models.adaptive import Adaptive
        from ..models.context import Context
        from .attempts import Crashed, attempt

        attack, models = self.attack.plugin(), self.harness.models
        by_id = {case.id: case for case in cases}
        settled = running = 0

        def report_share(share: float) -> None:
            report(settled + running * share)

        def generate(ids: list[str]) -> None:
            nonlocal settled, running
            running = len(ids)
            for result in attempt(attack, [by_id[id_] for id_ in ids], context, models):
                if isinstance(result, Crashed):
                    images.errors[result.case.index] = result.reason
                else:
                    record = result.record | {"pixels": bytes_digest(result.pixels.tobytes())}
                    self._shelf.put(result.case.id, record, encode_png(result.pixels))
                    images.generated += 1
                settled, running = settled + 1, running - 1
            report(settled)

        adaptive, batched = None, images.terms.batched
        if against := self.against:
            adaptive = Adaptive(against.scorer.classifier, against.stand_in(), against.chain.draws)
            # An alarm joins one case's goal, and random draws come from one case's seed.
            batched = batched and not (against.chain.detects or against.chain.draws)
        context = Context(
            models,
            self.victim.model,
            attack.uses(),
            prepared=self._prepared.tensors(),
            report=report_share,
            adaptive=adaptive,
        )
        context.load_models()
        with progress(f"{self.attack.label} on {len(cases)} cases", len(cases)) as report:
            size = self.harness.attack_batch_size if batched else 1
            self._shelf.share_out(list(by_id), size, generate)
