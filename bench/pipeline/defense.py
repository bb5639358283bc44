"""victim + defenses → a classifier that may reject, with its detectors calibrated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from math import floor
from typing import TYPE_CHECKING

from .. import compute
from ..errors import BenchError
from ..interface.decision import Defended
from ..store.store import Store
from .cases import make_cases
from .keys import Trained, defended_key, weights_of
from .machine import Machine
from .plan import CaseSet, DefendedVictim
from .verdicts import Scorer, verdicts

if TYPE_CHECKING:
    from ..compute.classify import DefendedNetwork

CALIBRATION_CASES = 300

Calibrations = Mapping[int, tuple[float, float]]
"""Maps a detector's position in its chain to its threshold and the unit of its alarm."""


@dataclass(frozen=True, kw_only=True)
class DefendedScorer(Scorer):
    load_stand_in: Callable[[], Defended]
    """Builds the version that adaptive attacks take gradients through."""


def defend(
    defended: DefendedVictim, trained: Trained, store: Store, machine: Machine
) -> DefendedScorer:
    """Nothing is loaded or calibrated until the scorer is asked for its classifier."""
    task, chain = defended.task, defended.chain

    def build(thresholds: Calibrations, for_attack: bool = False) -> "DefendedNetwork":
        models = machine.models(task)
        defenses = [(step.plugin.plugin(), weights_of(step, trained)) for step in defended.defenses]
        network = defended.victim.network
        return compute.classify.defend(network, defenses, thresholds, models, for_attack)

    def scorer(key: str, thresholds: Callable[[], Calibrations]) -> DefendedScorer:
        return DefendedScorer(
            f"{defended.victim.label}, defense {chain.label}",
            key,
            task,
            cache(lambda: build(thresholds())),
            randomised=bool(chain.draws),
            batched=chain.batched,
            load_stand_in=lambda: build(thresholds(), for_attack=True),
        )

    def calibrate(position: int, rate: float) -> tuple[float, float]:
        # With a threshold of zero, the alarm is the detector's bare score.
        bare = scorer(defended_key(defended, trained, position), lambda: {position: (0.0, 1.0)})
        assert defended.calibration is not None
        threshold, usual = _calibrate(bare, rate, defended.calibration.cases, store, machine)
        # A chain's alarm is its detectors' loudest, so several must speak in one unit.
        return threshold, (abs(threshold - usual) if chain.detects > 1 else 0) or 1

    # Each detector is calibrated on what reaches it at its own position in the chain.
    rates = [link.description.false_positive_rate for link in chain.links]
    thresholds = cache(lambda: {at: calibrate(at, rate) for at, rate in enumerate(rates) if rate})
    return scorer(defended_key(defended, trained), thresholds)


def _calibrate(
    bare: Scorer, rate: float, clean: CaseSet, store: Store, machine: Machine
) -> tuple[float, float]:
    """A detector's threshold, and its median score on clean images."""
    cases = make_cases(clean.first(max(CALIBRATION_CASES, round(2 / rate))), store, machine)
    # A fresh image exceeds the k-th highest of n scores with probability k / (n + 1).
    rank = floor(rate * (len(cases) + 1))
    if rank < 1:
        raise BenchError(
            f"{len(cases)} calibration images are too few for a false-positive rate of {rate}. "
            f"Give --data at least {round(2 / rate)} images: half of them calibrate."
        )
    records = verdicts(bare, clean.key, {case: case.clean for case in cases}, store, machine)
    scores = sorted(record["alarm"] for record in records)
    return scores[-rank], scores[len(scores) // 2]
