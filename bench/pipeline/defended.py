"""A victim behind a chain of defenses, with its detectors calibrated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import floor
from typing import TYPE_CHECKING

from ..cases.case import CALIBRATION
from ..errors import BenchError
from ..keys import key_of
from ..plugins.base import Role
from ..plugins.chain import Chain
from ..plugins.defense import Decision, Defended
from .harness import Harness, Victim
from .held_out import held_out, held_out_identity, held_out_set
from .prepare import Prepared
from .verdicts import Scorer, verdicts

if TYPE_CHECKING:
    from torch import nn

CALIBRATION_CASES = 300


@dataclass(frozen=True)
class DefendedVictim:
    harness: Harness
    victim: Victim
    chain: Chain

    @property
    def uses(self) -> list[Role]:
        declared = [role for link in self.chain.links for role in link.description.step.uses]
        return [*declared, *(role for prepared in self.prepared for role in prepared.uses)]

    def check(self) -> None:
        """Raise now if a model or data that this needs is not to be had."""
        self.harness.inputs(self.uses, self.victim)
        if self.chain.detects:
            held_out(self.harness, CALIBRATION)

    @cached_property
    def scorer(self) -> Scorer:
        # Keyed by what the thresholds come from: recomputing them may change their last digit.
        calibration = self.chain.detects and held_out_identity(held_out(self.harness, CALIBRATION))
        return self._scorer(calibration, lambda: self._thresholds)

    def stand_in(self) -> Defended:
        return self._build(self._thresholds, for_attack=True)

    @cached_property
    def prepared(self) -> list[Prepared]:
        return [Prepared(self.harness, link, self.victim) for link in self.chain.links]

    @cached_property
    def _thresholds(self) -> dict[int, float]:
        """By position in the chain. Each detector is calibrated on what reaches it there."""
        rates = [link.description.false_positive_rate for link in self.chain.links]
        return {at: self._calibrate(at, rate) for at, rate in enumerate(rates) if rate}

    def _calibrate(self, position: int, rate: float) -> float:
        clean = held_out_set(self.harness, CALIBRATION, max(CALIBRATION_CASES, round(2 / rate)))
        cases = clean.cases
        # A fresh image exceeds the k-th highest of n scores with probability k / (n + 1).
        rank = floor(rate * (len(cases) + 1))
        if rank < 1:
            raise BenchError(
                f"{len(cases)} calibration images are too few for a false-positive rate of {rate}. "
                f"Give --data at least {round(2 / rate)} images: half of them calibrate."
            )
        # With a threshold of zero, the alarm is the detector's bare score.
        bare = self._scorer(("bare", position), lambda: {position: 0.0})
        records = verdicts(self.harness, bare, clean.source.key, {c: c.clean for c in cases})
        return float(sorted(record["alarm"] for record in records)[-rank])

    def _scorer(self, calibration: object, thresholds: Callable[[], Mapping[int, float]]) -> Scorer:
        links = []
        for prepared in self.prepared:
            models = self.harness.inputs(prepared.choice.description.step.uses, self.victim)
            links.append((prepared.choice.identity, prepared.digest(), models))
        return Scorer(
            f"{self.victim.label}, defense {self.chain.label}",
            key_of(self.victim.identity, links, calibration),
            lambda: self._build(thresholds(), for_attack=False),
            randomised=bool(self.chain.draws),
            batched=self.chain.batched,
        )

    def _build(self, thresholds: Mapping[int, float], for_attack: bool) -> Defended:
        from ..models.context import Context

        models, exact = self.harness.models, not for_attack
        classifier = undefended(models.classifier(self.victim.model, exact))
        for position, prepared in reversed(list(enumerate(self.prepared))):
            defense = prepared.choice.plugin()
            context = Context(
                models,
                self.victim.model,
                defense.uses(),
                exact,
                prepared.tensors(),
                threshold=thresholds.get(position),
            )
            wrap = defense.stand_in if for_attack else defense.defend
            with models.seeded(0):
                classifier = wrap(classifier, context)
        return classifier


def undefended(network: "nn.Module") -> Defended:
    return lambda images: Decision(network(images))
