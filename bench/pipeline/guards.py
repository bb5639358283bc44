"""Checks that stop a run before it attacks, because its figures would mislead."""

from collections.abc import Mapping, Sequence

from .. import compute
from ..data.listing import Listed, read_listing, source_of
from ..errors import BenchError
from ..keys import key_of
from ..plugins.choice import Choice
from ..progress import notify
from ..store.store import Store
from ..tasks.case import Case
from ..tasks.networks import Network
from .cases import CHECKED_CASES, make_cases
from .machine import Machine
from .plan import CaseSet, ImageSet, Model

_VERSION = 3
_FEWEST_SAMPLES = 16
# Real data sets hold a few copies, and this many narrow an interval by under 3%.
_MOST_COPIES = 0.05


def check_victim(
    victim: Model, planned: CaseSet, scored: list[Case], store: Store, machine: Machine
) -> None:
    """A broken victim looks robust. A pass is remembered, so it costs a cached run nothing."""
    if planned.task.trust_victims:
        return
    available = len(planned.files.images) if planned.files else max(planned.n, _FEWEST_SAMPLES)
    if (n := min(available, CHECKED_CASES)) <= planned.n:
        # Spread out, since a folder lists one class after another.
        cases = scored[:: planned.n // n][:n]
    else:
        cases = make_cases(planned.first(n), store, machine)
    passed = store.shelf("index", "victims", "victims that passed their checks")
    name = key_of(_VERSION, victim.key, planned.key, [case.id for case in cases])
    if passed.get(name):
        return
    models = machine.models(planned.task)
    if planned.files:
        judges = {f"judge {name}": judge for name, judge in planned.task.judges.items()}
        _check_counting({victim.label: victim.network, **judges}, planned, cases, machine)
    if fault := compute.diagnose.diagnose(models, victim.network, cases):
        raise BenchError(
            f"The victim {victim.label} would look robust for the wrong reason: {fault} If it is "
            "meant to be so, set the task's trust_victims=true."
        )
    passed.put(name, {})


def check_files(
    planned: ImageSet, cases: Sequence[Case], judge: Model, store: Store, machine: Machine
) -> None:
    """Users' files must be what the run takes them for."""
    attack, task = planned.attack.plugin, planned.cases.task
    terms, passed = attack.description.terms, store.shelf("index", "files-checked", "checked files")
    check_pairing(attack, cases)
    if files := planned.cases.files:
        _check_distinct(files.images, cases)
    if not (terms.own_cases or terms.paired_by_name):
        return
    name = key_of(_VERSION, attack.identity, judge.key, [case.id for case in cases])
    if passed.get(name):
        return
    if not terms.own_cases:
        _check_likeness(attack, cases, task.classes)
    elif not task.trust_victims:
        # The images may fool the victim, so it is a judge that says what they show.
        _check_counting({judge.label: judge.network}, planned.cases, cases[:CHECKED_CASES], machine)
    passed.put(name, {})


def check_pairing(attack: Choice, cases: Sequence[Case]) -> None:
    """Images that were made elsewhere must have been made for this run's cases."""
    made_for = attack.description.terms.made_for
    shifts = [s["label"] - c.source for c in cases if "label" in (s := made_for.get(c.index, {}))]
    if len(shifts) > 1 and {*shifts} == {1}:
        raise BenchError(
            f"The labels of {attack.label} count from 1: each is one more than its case's. "
            "Subtract 1 from its labels and targets."
        )
    for case in cases if made_for else ():
        drawn = {"seed": case.stream, "attempt": case.origin.attempt}
        ours = drawn | {"label": case.source, "target": case.target}
        for name, theirs in made_for.get(case.index, {}).items():
            if theirs != ours[name]:
                raise BenchError(
                    f"{attack.label} was made for other cases: its case {case.index} has {name} "
                    f"{theirs}, and this run's has {ours[name]}. Use the task and --seed that "
                    "the cases were saved with, or add paired=false to score it unpaired."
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


def _check_counting(
    networks: Mapping[str, Network], planned: CaseSet, cases: Sequence[Case], machine: Machine
) -> None:
    """Asks each network in turn, until one agrees with the labels as they are or once shifted."""
    assert planned.files is not None
    for name, network in networks.items():
        shift, hits = compute.diagnose.label_shift(machine.models(planned.task), network, cases)
        if shift:
            fault = "count from 1. Subtract 1 from" if shift < 0 else "are one too low. Add 1 to"
            raise BenchError(
                f"The labels of {planned.files.folder} {fault} its labels and targets: {name} then "
                f"agrees with {hits} of {len(cases)}. If the labels are right, list the model's "
                "`outputs` for the task's classes, or set the task's trust_victims=true."
            )
        if 2 * hits >= len(cases):
            return


def _check_distinct(images: Sequence[Listed], cases: Sequence[Case]) -> None:
    first: dict[object, int] = {}
    places = [(first.setdefault((c.origin.content, c.target), c.index), c.index) for c in cases]
    copies = [(images[one], images[other]) for one, other in places if one != other]
    if len(copies) > _MOST_COPIES * len(cases):
        raise BenchError(
            f"{len(copies)} of the {len(cases)} cases repeat an image, as {copies[0][1].where} "
            f"repeats {copies[0][0].where}. Remove them: intervals take the cases as independent."
        )


def _check_likeness(attack: Choice, cases: Sequence[Case], classes: Sequence[str]) -> None:
    """Another seed's cases have the same names, and nothing else may give that away."""
    from ..data.likeness import resemble, thumbnail

    description = attack.description
    assert description.terms.paired_by_name is not None
    listed = read_listing(description.terms.paired_by_name, classes).images
    files = dict(zip(description.step.params["cases"], listed, strict=True))
    sample = sorted(cases, key=lambda case: case.index not in files)[:CHECKED_CASES]
    images = [thumbnail(source_of(files[c.index].file)) for c in sample if c.index in files]
    if images and not resemble(images, [thumbnail(case.clean.payload()) for case in sample]):
        raise BenchError(
            f"The images of {attack.label} do not look like the cases that their names or places "
            "stand for. Use the task and --seed that they were made from, list them with a `case` "
            "column if they are right, or add paired=false to score them on their own labels."
        )
