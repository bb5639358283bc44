"""cases → attack → stored 8-bit images."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from .. import compute
from ..keys import key_of
from ..progress import progress
from ..registry.blame import running
from ..store.shelf import Shelf
from ..store.store import Store
from ..tasks.case import Case
from .cases import lead_in_place, make_cases
from .defense import defend
from .inherit import inherit
from .keys import Trained, images_key, weights_of
from .machine import Machine
from .plan import CaseSet, ImageSet
from .results import Images

if TYPE_CHECKING:
    from ..compute.attack import Attacker, Finished
    from ..compute.clean_path import CleanPaths

_CASES_FOR_UNITS = 8


def stored_images(
    planned: ImageSet, cases: Sequence[Case], trained: Trained, store: Store, precision: str
) -> Images:
    """The images that the cache holds of the cases."""
    key = images_key(planned, trained, precision)
    shelf = _shelf(planned, key, store)
    entries = {case: entry for case in cases if (entry := shelf.get(case.id))}
    return Images(key, planned.attack.plugin.description.terms, list(cases), entries)


def attack(
    planned: ImageSet, images: Images, trained: Trained, store: Store, machine: Machine
) -> Images:
    """Adds the images that are missing, and stores each as it finishes."""
    if not (missing := {case.id: case for case in images.missing}):
        return images
    attacker = _attacker(planned, images.missing, trained, store, machine)
    shelf, on_cpu = _shelf(planned, images.key, store), machine.hardware().device.type == "cpu"

    def keep(result: "Finished") -> None:
        shelf.put(result.case.id, result.record, result.png())

    def finish(ids: list[str]) -> None:
        writes: list[Future[None]] = []
        with ThreadPoolExecutor(1) as writer:
            for result in attacker.results([missing[id_] for id_ in ids], report):
                if isinstance(result, compute.attack.Crashed):
                    images.errors[result.case.index] = result.reason
                    continue
                writes.append(writer.submit(keep, result))
                # Writing beside the attack gains nothing on the cores that it is using.
                if on_cpu:
                    writes[-1].result()
        images.generated += len([write.result() for write in writes])

    label = planned.attack.plugin.label
    with (
        progress(f"{label} on {len(missing)} cases", len(missing)) as report,
        running(f"The attack {label}", among_ours=True),
    ):
        first = images.missing[:1]
        inherit(shelf, images.key, missing, store, lambda: [*attacker.results(first, report)])
        shelf.share_out(list(missing), attacker.in_hand, finish)
    found = {case: images.entries.get(case) or shelf.get(case.id) for case in images.cases}
    images.entries = {case: entry for case, entry in found.items() if entry}
    return images


def clean_paths(
    planned: CaseSet, name_of: Callable[[int], str], store: Store, machine: Machine
) -> "CleanPaths":
    """Gives plugins the cases' unattacked sampling paths, which are cached so that they share."""

    def place(steps: int, case: int) -> tuple[Shelf, str]:
        if (generator := planned.task.generator) and steps == len(generator.lead_in_timesteps):
            return lead_in_place(planned, case, store, machine.precision)
        key = key_of(planned.key, "path", steps, machine.precision)
        return store.shelf("cases", key, f"{planned.task.name}, {steps} steps in"), name_of(case)

    return compute.clean_path.CleanPaths(machine.models(planned.task), place)


def _attacker(
    planned: ImageSet, cases: Sequence[Case], trained: Trained, store: Store, machine: Machine
) -> "Attacker":
    task, choice = planned.cases.task, planned.attack.plugin
    models, terms = machine.models(task), choice.description.terms
    adaptive, batched = None, terms.batched
    if against := planned.adapts_to:
        scorer, chain = defend(against, trained, store, machine), against.chain
        versions, victim = (scorer.load(), scorer.load_stand_in()), against.victim.network
        typical = make_cases(planned.cases.first(_CASES_FOR_UNITS), store, machine)
        adaptive = compute.classify.adapt(*versions, chain.draws, victim, typical, models)
        # An alarm joins one case's goal, and random draws come from one case's seed.
        batched = batched and not chain.draws and (terms.attends or not chain.detects)
    context = compute.load.Context(
        models,
        task,
        planned.surrogate.network,
        choice.uses,
        prepared=compute.load.trained_tensors(weights_of(planned.attack, trained), models),
        adaptive=adaptive,
        batch_size=machine.attack_batch_size(task.size) if batched else 1,
        _paths=clean_paths(
            planned.cases, {c.index: c.id for c in cases}.__getitem__, store, machine
        ),
    )
    return compute.attack.Attacker(choice.plugin(), context, models, batched and terms.refills)


def _shelf(planned: ImageSet, key: str, store: Store) -> Shelf:
    adaptive = f"adaptive to {planned.adapts_to.chain.label}" if planned.adapts_to else None
    names = (planned.attack.plugin.label, planned.cases.task.name, planned.made_against, adaptive)
    label = ", ".join([*filter(None, names), f"seed {planned.cases.stream}"])
    return store.shelf("images", key, label)
