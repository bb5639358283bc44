"""From a request to the steps of a run, each checked and none started."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import BenchError
from ..output.progress import notify
from ..plugins.chain import Chain, choose_chains
from ..plugins.choice import Choice, choose_all, control_of
from ..plugins.spec import Spec
from ..tasks.schema import LISTED, UNTARGETED
from .case_set import CaseSet
from .defended import DefendedVictim
from .harness import Harness, Victim
from .held_out import CaseSource
from .images import AttackStep
from .listed_cases import ListedCases
from .request import MAX_CASES, Request
from .sampled_cases import SampledCases

CONTROL = "clean"
UNDEFENDED = "none"
_SETS = {"kid", "fid"}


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


def plan(harness: Harness, request: Request) -> Plan:
    task, store = harness.task, harness.store
    attacked = harness.victims(request.victim)
    victims = harness.victims(["all"], attacked) if request.transfer else attacked
    attacks = choose_all("attack", [CONTROL, *request.attack], task, store)
    chains = _available(
        harness, choose_chains([UNDEFENDED, *request.defense], task, store), victims[0]
    )
    # A default gives way to the same metric with other settings, such as fid:reference=DIR.
    named = {Spec.parse(metric).name for metric in request.metric if isinstance(metric, str)}
    defaults = [name for name in _default_metrics(attacks, chains) if name not in named & _SETS]
    metrics = choose_all("metric", [*defaults, *request.metric], task, store)
    if request.adaptive and len(chains) == 1:
        raise BenchError("--adaptive needs a defense to adapt to. Add --defense NAME.")
    if request.transfer and len(victims) == 1:
        raise BenchError(f"--transfer needs a second victim, and {task.name} has only one.")

    defended = {
        v.identity: [DefendedVictim(harness, v, chain) for chain in chains] for v in victims
    }
    everyone = [each for victim in victims for each in defended[victim.identity]]
    jobs = []
    for attack, cases in zip(attacks, _case_sets(harness, request, attacks), strict=True):
        own_control = control_of(attack, task, store)
        control = own_control or (attacks[0] if attack.description.terms.paired else None)
        identity = control.identity if control and attack is not attacks[0] else None
        if "victim" not in attack.description.step.uses:
            jobs.append(Job(AttackStep(harness, attack, victims[0], cases), everyone, identity))
            continue
        for victim in attacked:
            own = defended[victim.identity]
            step = AttackStep(harness, attack, victim, cases)
            jobs.append(Job(step, everyone if request.transfer else own, identity))
            for against in own[1:] if request.adaptive else ():
                jobs.append(
                    Job(AttackStep(harness, attack, victim, cases, against), [against], identity)
                )
    return Plan(jobs, metrics)


def _available(harness: Harness, chains: Sequence[Chain], victim: Victim) -> list[Chain]:
    available = []
    for chain in chains:
        try:
            DefendedVictim(harness, victim, chain).check()
        except BenchError as error:
            if chain.by_name:
                raise
            notify(f"Leaving out {chain.label}. {error}")
        else:
            available.append(chain)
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


def _case_sets(harness: Harness, request: Request, attacks: Sequence[Choice]) -> list[CaseSet]:
    task = harness.task
    source: CaseSource
    if task.generator:
        source = SampledCases(harness, request.seed)
    elif task.path:
        source = ListedCases(harness, request.seed, task.path, task.targets == LISTED)
    else:
        raise BenchError(f"The task {task.name} needs a folder of images: {task.name}:path=DIR.")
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
