"""`--dry-run`: what a run would have to compute, and for how long."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from .. import compute
from ..errors import BenchError
from ..store.store import Store
from ..tasks.schema import Role
from .cases import shipped_name
from .machine import Machine
from .plan import ImageSet, Model, Plan
from .stock import take_stock

# A guess at how many candidates a case takes. On cifar10 it is about 1.5.
_CANDIDATES = 2

Passes = Mapping[Role, float] | None


@dataclass(frozen=True)
class Work:
    step: str
    cached: int
    missing: int
    seconds: float | None
    basis: str


def forecast(plan: Plan, store: Store, machine: Machine) -> Iterator[Work]:
    """It stores no result and downloads no weights. It times a pass through those that are here."""
    task, stock = plan.task, take_stock(plan, store, machine.precision)

    @cache
    def one_pass(role: Role, victim: Model) -> float:
        n = min(machine.attack_batch_size(task.size), 8)
        return compute.load.time_one_pass(role, victim.network, n, machine.models(task))

    def work(
        step: str, cached: int, missing: int, passes: Passes, victim: Model, bound: str
    ) -> Work:
        if not missing or passes == {}:
            return Work(step, cached, missing, 0, "")
        if passes is None:
            return Work(step, cached, missing, None, "unknown until a case of it has run")
        try:
            each = sum(count * one_pass(role, victim) for role, count in passes.items())
        except BenchError:
            return Work(step, cached, missing, None, "unknown until `bench fetch` has its models")
        return Work(step, cached, missing, each * missing, f"{bound}, from timing its models")

    cases, victim = plan.jobs[0].images.cases, plan.jobs[0].images.surrogate
    ready, sampling = len(stock.cases[cases]), dict[Role, float]()
    if task.generator and not cases.files:
        shipped = compute.sample.read_cases(task.artifact(shipped_name(cases)))
        ready = max(ready, min(len(shipped), cases.n))
        steps = task.generator.steps + len(task.generator.lead_in_timesteps)
        sampling = {"generator": _CANDIDATES * steps}
    yield work("clean cases", ready, cases.n - ready, sampling, victim, "about")

    untrained = (each for each in plan.trainings if each not in stock.trained)
    for each in {(t.plugin.identity, str(t.models)): t for t in untrained}.values():
        passes = each.plugin.plugin().preparation().budget(task)
        yield work(f"train {each.plugin.label}", 0, 1, passes, each.victim, "about")

    verdicts = 0
    for job in plan.jobs:
        planned, attack = job.images, job.images.attack.plugin
        stored = stock.images[planned].entries.values() if planned in stock.images else ()
        missing = planned.cases.n - len(stored)
        verdicts += missing * (len(job.scored_by) + len(plan.judges))
        if stored:
            seconds = missing * fmean(entry.record["seconds"] for entry in stored)
            basis = "as its cached cases took" if missing else ""
            yield Work(_name(planned), len(stored), missing, seconds, basis)
            continue
        passes = attack.plugin().budget(task) if attack.uses else {}
        if passes is not None:
            passes = {role: count for role, count in passes.items() if role in attack.uses}
        passes = None if planned.adapts_to else passes
        yield work(_name(planned), 0, missing, passes, planned.surrogate, "at most")
    if verdicts:
        yield work("verdicts on the new images", 0, verdicts, {"victim": 1}, victim, "at least")


def _name(planned: ImageSet) -> str:
    against = f" against {planned.made_against}" if planned.made_against else ""
    adaptive = f", adaptive to {planned.adapts_to.chain.label}" if planned.adapts_to else ""
    return f"{planned.attack.plugin.label}{against}{adaptive}"
