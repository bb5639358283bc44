"""Checks that stop a run before it attacks, because its figures would mislead."""

from collections.abc import Sequence

from .. import compute
from ..errors import BenchError
from ..keys import key_of
from ..plugins.choice import Choice
from ..progress import notify
from ..store.store import Store
from ..tasks.case import Case
from .cases import make_cases
from .machine import Machine
from .plan import CaseSet, Model

_VERSION = 1
_FEWEST_SAMPLES, _MOST_CASES = 16, 64


def check_victim(
    victim: Model, planned: CaseSet, scored: list[Case], store: Store, machine: Machine
) -> None:
    """A broken victim looks robust. A pass is remembered, so it costs a cached run nothing."""
    if planned.task.trust_victims:
        return
    available = len(planned.files.images) if planned.files else max(planned.n, _FEWEST_SAMPLES)
    if (n := min(available, _MOST_CASES)) <= planned.n:
        # Spread out, since a folder lists one class after another.
        cases = scored[:: planned.n // n][:n]
    else:
        cases = make_cases(planned.first(n), store, machine)
    passed = store.shelf("index", "victims", "victims that passed their checks")
    name = key_of(_VERSION, victim.key, planned.key, [case.id for case in cases])
    if passed.get(name):
        return
    models = machine.models(planned.task)
    if fault := compute.diagnose.diagnose(models, victim.network, cases):
        raise BenchError(
            f"The victim {victim.label} would look robust for the wrong reason: {fault} If it is "
            "meant to be so, set the task's trust_victims=true."
        )
    passed.put(name, {})


def check_pairing(attack: Choice, cases: Sequence[Case]) -> None:
    """Images that were made elsewhere must have been made for this run's cases."""
    made_for = attack.description.terms.made_for
    for case in cases if made_for else ():
        drawn = {"seed": case.stream, "attempt": case.origin.attempt}
        ours = drawn | {"label": case.source, "target": case.target}
        for name, theirs in made_for.get(case.index, {}).items():
            if theirs != ours[name]:
                raise BenchError(
                    f"{attack.label} was made for other cases: its case {case.index} has {name} "
                    f"{theirs}, and this run's has {ours[name]}. Use the task and --seed that "
                    "the cases were saved with, or remove the `case` column to score it unpaired."
                )
    if missing := made_for and sum(case.index not in made_for for case in cases):
        notify(f"{attack.label} lacks {missing} of the {len(cases)} cases. They count as failures.")


def check_disjoint(data: CaseSet, scored: list[Case], store: Store, machine: Machine) -> None:
    assert data.files is not None
    unscored = {case.clean.checksum for case in make_cases(data, store, machine)}
    if shared := [case.index for case in scored if case.clean.checksum in unscored]:
        raise BenchError(
            f"{data.files.folder} holds {len(shared)} of the images that are scored, such as case "
            f"{shared[0]}. Remove them: a defense must not be tuned on what it is tested on."
        )
