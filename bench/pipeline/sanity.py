"""Stops a run whose victim is broken, since a broken victim looks robust."""

from ..errors import BenchError
from ..keys import key_of
from .case_set import CaseSet
from .harness import Harness, Victim
from .sampled_cases import SampledCases

_VERSION = 1
_FEWEST_SAMPLES, _MOST_CASES = 16, 64


def check_victim(harness: Harness, victim: Victim, scored: CaseSet) -> None:
    """A pass is remembered, so it costs a cached run nothing."""
    if harness.task.trust_victims:
        return
    source = scored.source
    available = (
        max(scored.n, _FEWEST_SAMPLES) if isinstance(source, SampledCases) else source.default_n
    )
    n = min(available, _MOST_CASES)
    # Spread out, since a folder lists one class after another.
    cases = scored.cases[:: scored.n // n][:n] if n <= scored.n else source.first(n)
    passed = harness.store.shelf("index", "victims", "victims that passed their checks")
    name = key_of(_VERSION, victim.identity, source.key, [case.id for case in cases])
    if passed.get(name):
        return

    from ..models.diagnosis import diagnose

    if fault := diagnose(harness.models, victim.model, cases):
        raise BenchError(
            f"The victim {victim.label} would look robust for the wrong reason: {fault} If it is "
            "meant to be so, set the task's trust_victims=true."
        )
    passed.put(name, {})
