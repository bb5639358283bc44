"""`bench audit`: how often a task's judges err on probes whose answer is known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

from .. import compute, probes
from ..data.listing import content_of
from ..errors import BenchError
from ..keys import key_of
from ..progress import notify, tracked
from ..records import Figure, Unavailable, mean_share, proportion
from ..store.entry import Entry
from ..store.store import Store
from ..tasks.case import Case
from ..tasks.schema import LISTED
from .cases import listed_cases, make_cases
from .machine import Machine
from .plan import CaseSet, Model
from .planner import Planner
from .verdicts import judge_scorer, labels_of, verdicts

_MOST_FILES = 200


@dataclass(frozen=True)
class Audit:
    accepted: Mapping[str, list[bool]]
    """Maps each probe to whether the judges saw the source class in it, case by case."""

    @property
    def n(self) -> int:
        return len(self.accepted[probes.CLEAN])

    def validity(self, probe: str) -> Figure:
        """The share accepted. Beyond the clean probe, only cases accepted when clean count."""
        if probe not in self.accepted:
            return Unavailable("it needs images of two classes")
        trials = self.accepted[probe] if probe == probes.CLEAN else self._among_clear(probe)
        return proportion(trials) if trials else Unavailable("the judges reject every clean image")

    def error_rate(self, intact: bool) -> Figure:
        """The share of intact probes that are rejected, or of ruined ones that are accepted."""
        kind = (probes.INTACT[1:] if intact else probes.RUINED) & self.accepted.keys()
        cases = zip(*map(self._among_clear, kind), strict=True)
        errors = [verdicts.count(not intact) for verdicts in cases]
        return (
            mean_share(errors, len(kind)) if errors else Unavailable("no clean image is accepted")
        )

    def _among_clear(self, probe: str) -> list[bool]:
        return list(compress(self.accepted[probe], self.accepted[probes.CLEAN]))


def audit_task(planner: Planner, data: Path | None, n: int | None, machine: Machine) -> Audit:
    return audit(planner, audited_cases(planner, data, n), machine)


def audited_cases(planner: Planner, data: Path | None, n: int | None) -> CaseSet:
    """The task's samples, or labelled images in a seeded order, less any a judge was fitted on."""
    task, store = planner.task, planner.catalog.store
    every = (
        listed_cases(task, 0, data, task.targets == LISTED)
        if data
        else planner.cases(0, n if task.samples else None)
    )
    if not (files := every.files):
        return every
    heads, wanted = [judge.head for judge in task.judges.values() if judge.head], n or _MOST_FILES
    judges = [judge.key for judge in planner.judges()]
    name = key_of(every.key, task.source_indices, content_of(files.folder, store), judges, wanted)
    rows = store.shelf("index", "audits", "images to audit on").remember(
        name, lambda: {"rows": compute.probes.unseen_rows(files.images, heads, task.size, wanted)}
    )["rows"]
    if not rows:
        raise BenchError(f"A judge was fitted on every image of {files.folder}. Give other --data.")
    if n and len(rows) < n:
        notify(f"{files.folder} holds only {len(rows)} images that no judge was fitted on.")
    return replace(every, n=len(rows), files=replace(files, images=[files.images[r] for r in rows]))


def audit(planner: Planner, planned: CaseSet, machine: Machine) -> Audit:
    task, store = planner.task, planner.catalog.store
    judges = [judge_scorer(judge, task, machine) for judge in planner.judges()]
    attacked, cases = planner.ensemble(), make_cases(planned, store, machine)
    others, accepted = _of_another_class(cases), {}
    for probe in (*probes.INTACT, *probes.RUINED):
        if probe in probes.NEED_ANOTHER_CLASS and not others:
            continue
        models = attacked if probe in probes.NEED_MODELS else []
        made_by = [model.key for model in models], bool(models) and machine.precision
        key = key_of("probe", probes.VERSION, probe, planned.key, made_by)
        if probe == probes.CLEAN:
            images = {case: case.clean for case in cases}
        else:
            partners = others if probe in probes.NEED_ANOTHER_CLASS else cases
            pairs = list(zip(cases, partners, strict=True))
            images = _probe_images(probe, key, pairs, models, planned, store, machine)
        said = (labels_of(verdicts(judge, key, images, store, machine), task) for judge in judges)
        accepted[probe] = [{*labels} == {c.source} for c, *labels in zip(cases, *said, strict=True)]
    return Audit(accepted)


def _of_another_class(cases: list[Case]) -> list[Case]:
    """For each case, one of its target class if there is any. Empty if all have one class."""
    by_class: dict[int | None, list[Case]] = {}
    for case in cases:
        by_class.setdefault(case.source, []).append(case)
    classes, others = list(by_class), []
    for case in cases if len(classes) > 1 else ():
        choices = by_class.get(case.target) or by_class[classes[classes.index(case.source) - 1]]
        others.append(choices[case.seed_for("audit") % len(choices)])
    return others


def _probe_images(
    probe: str,
    key: str,
    pairs: list[tuple[Case, Case]],
    attacked: list[Model],
    planned: CaseSet,
    store: Store,
    machine: Machine,
) -> dict[Case, Entry]:
    task = planned.task
    shelf = store.shelf("images", key, f"probe {probe}, {task.name}")
    named = {f"{case.id}-{other.id}": (case, other) for case, other in pairs}
    found = {name: entry for name in named if (entry := shelf.get(name))}
    if missing := [name for name in named if name not in found]:
        models, size = machine.models(task), machine.attack_batch_size(task.size)
        make = partial(
            compute.probes.make, probe, attacked=[m.network for m in attacked], models=models
        )
        for start in tracked(f"Making the probe {probe}", range(0, len(missing), size)):
            names = missing[start : start + size]
            made = compute.memory.in_halves(make, [named[name] for name in names])
            found |= {name: shelf.put(name, *each) for name, each in zip(names, made, strict=True)}
    return {case: found[name] for name, (case, _) in named.items()}
