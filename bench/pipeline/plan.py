"""From a request to the steps of a run, each checked and none started."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..errors import BenchError
from ..output.progress import notify
from ..plugins.chain import Chain, choose_chains
from ..plugins.choice import Choice, Labelled, choose, choose_all, control_of, distinct
from ..tasks.schema import LISTED, UNTARGETED
from .case_set import CaseSet, CaseSource
from .defended import DefendedVictim
from .harness import Harness
from .images import AttackStep
from .listed_cases import ListedCases
from .prepare import Prepared
from .request import MAX_CASES, Request
from .sampled_cases import SampledCases

CONTROL = "clean"
UNDEFENDED = "none"


@dataclass(frozen=True)
class Job:
    """One set of images, and the defended victims that score it."""

    step: AttackStep
    scored_by: list[DefendedVictim]
    control: str | None
    """The identity of the attack that it is compared with, case by case."""


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    """A control comes before the jobs that are compared with it."""
    metrics: list[Choice]

    @property
    def untrained(self) -> list[Prepared]:
        """Each training that is still to do, once."""
        steps = [job.step.prepared for job in self.jobs]
        steps += [p for job in self.jobs for each in job.scored_by for p in each.prepared]
        return list({step.file_name: step for step in steps if not step.is_ready()}.values())


def plan(harness: Harness, request: Request) -> Plan:
    task, store = harness.task, harness.store
    attacked = harness.victims(request.victim)
    victims = harness.victims(["all"], attacked) if request.transfer else attacked
    attacks = choose_all("attack", [CONTROL, *request.attack], task, store)
    chains = choose_chains([UNDEFENDED, *request.defense], task, store)
    asked_for = choose_all("metric", request.metric, task, store)
    if request.adaptive and len(chains) == 1:
        raise BenchError("--adaptive needs a defense to adapt to. Add --defense NAME.")
    if request.transfer and len(victims) == 1:
        raise BenchError(f"--transfer needs a second victim, and {task.name} has only one.")
    attacks = _available(attacks, lambda a: harness.inputs(a.description.step.uses, victims[0]))
    chains = _available(chains, lambda chain: DefendedVictim(harness, victims[0], chain).check())

    defended = {v.identity: [DefendedVictim(harness, v, c) for c in chains] for v in victims}
    everyone = [each for victim in victims for each in defended[victim.identity]]
    controls = _controls(harness, attacks)
    jobs = []
    for attack, cases in zip(attacks, _case_sets(harness, request, attacks), strict=True):
        control = controls.get(attack.identity)
        if "victim" not in attack.description.step.uses:
            jobs.append(Job(AttackStep(harness, attack, victims[0], cases), everyone, control))
            continue
        for victim in attacked:
            own = defended[victim.identity]
            step = AttackStep(harness, attack, victim, cases)
            jobs.append(Job(step, everyone if request.transfer else own, control))
            for against in own[1:] if request.adaptive else ():
                jobs.append(Job(replace(step, against=against), [against], control))

    # A default gives way to the same metric with other settings, such as fid:reference=DIR.
    by_name = {metric.point.name: metric for metric in reversed(asked_for) if metric.point}
    defaults = [
        by_name.get(name) or choose("metric", name, task, store)
        for name in _default_metrics(attacks, chains)
    ]
    return Plan(jobs, distinct([*defaults, *asked_for]))


def _controls(harness: Harness, attacks: Sequence[Choice]) -> dict[str, str]:
    """By identity, what each attack is compared with. A control is compared with itself."""
    controls = {a.identity: attacks[0].identity for a in attacks if a.description.terms.paired}
    for attack in attacks:
        if own := control_of(attack, harness.task, harness.store):
            controls |= dict.fromkeys((attack.identity, own.identity), own.identity)
    return controls


def _available(choices: Sequence[Labelled], check: Callable[[Labelled], object]) -> list[Labelled]:
    """Without those that came from `all` and lack a model or data."""
    available = []
    for choice in choices:
        try:
            check(choice)
        except BenchError as error:
            if choice.by_name:
                raise
            notify(f"Leaving out {choice.label}. {error}")
        else:
            available.append(choice)
    return available


def _default_metrics(attacks: Sequence[Choice], chains: Sequence[Chain]) -> list[str]:
    """Success, what a defense costs, how good an attack's own control is, realism and cost."""
    names = ["asr", "valid_asr"]
    if len(chains) > 1:
        names += ["net_asr", "accuracy"]
    if any(chain.detects for chain in chains):
        names += ["rejected", "auroc"]
    if any(attack.description.terms.control for attack in attacks):
        names += ["validity"]
    return [*names, "kid", "fid", "cost"]


def case_source(harness: Harness, seed: int) -> CaseSource:
    task = harness.task
    if task.generator:
        return SampledCases(harness, seed)
    if task.path:
        return ListedCases(harness, seed, task.path, task.targets == LISTED)
    raise BenchError(f"The task {task.name} needs a folder of images: {task.name}:path=DIR.")


def _case_sets(harness: Harness, request: Request, attacks: Sequence[Choice]) -> list[CaseSet]:
    task, source = harness.task, case_source(harness, request.seed)
    ready_made = (case + 1 for attack in attacks for case in attack.description.terms.made_for)
    common = CaseSet(source, request.n or max([source.default_n, *ready_made]))
    if common.n > MAX_CASES:
        raise BenchError(f"That would take {common.n:,} cases, and the limit is {MAX_CASES:,}.")

    def case_set(attack: Choice) -> CaseSet:
        if not (folder := attack.description.terms.own_cases):
            return common
        own = ListedCases(harness, request.seed, folder, task.targets != UNTARGETED)
        return CaseSet(own, min(request.n or MAX_CASES, own.default_n))

    return list(map(case_set, attacks))
