"""The arguments of a run, as the command line and Python both give them, and their plan."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ..errors import BenchError
from ..plugins.choice import Chain, Choice, Labelled, distinct
from ..progress import notify
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import UNTARGETED
from .cases import listed_cases
from .pairing import paired_by_name
from .plan import CONTROL, UNDEFENDED, Job, Plan
from .planner import Planner
from .resources import Resources

MAX_CASES = 1_000_000


def _as_tuple(value: object) -> tuple[object, ...]:
    if isinstance(value, list | tuple):
        return tuple(value)
    return () if value is None else (value,)


OneOrMore = Annotated[tuple[Any, ...], BeforeValidator(_as_tuple)]


class Request(Resources, frozen=True):
    attack: OneOrMore
    defense: OneOrMore
    metric: OneOrMore
    victim: OneOrMore
    task: str | Path
    n: int | None = Field(ge=1, le=MAX_CASES)
    seed: int
    fidelity: bool = True
    adaptive: bool
    transfer: bool
    transfer_to: OneOrMore
    data: Path | None
    save: Path | None


def plan_run(request: Request, store: Store) -> Plan:
    """Every attack against every victim behind every defense, with the controls added."""
    planner = Planner(task := load_task(request.task), store, request.data)
    catalog, attacked = planner.catalog, planner.victims(request.victim)
    named = [*["all"] * request.transfer, *request.transfer_to]
    others = planner.victims(named) if named else []
    victims = list({victim.key: victim for victim in (*attacked, *others)}.values())
    # An ensemble is a surrogate. It is a target of others' images only if it was named as one.
    targets = [v for v in victims if named and (v in others or not v.members)]
    chosen = catalog.choose_all("attack", [CONTROL, *request.attack])
    attacks = [paired_by_name(attack, catalog) for attack in chosen]
    chains = catalog.chains([UNDEFENDED, *request.defense])
    asked_for = catalog.choose_all("metric", request.metric)
    if request.adaptive and len(chains) == 1:
        raise BenchError("--adaptive needs a defense to adapt to. Add --defense NAME.")
    if named and len(victims) == 1:
        raise BenchError("Transfer needs a second victim. Name one with --transfer-to.")
    attacks = _available(attacks, lambda attack: planner.step(attack, victims[0]))
    chains = _available(chains, lambda chain: planner.defended(victims[0], chain))

    common = planner.cases(request.seed, request.n)
    ready_made = [case + 1 for attack in attacks for case in attack.description.terms.made_for]
    if not request.n and (n := max(ready_made, default=0)) > common.n:
        common = planner.cases(request.seed, n)
    if common.n > MAX_CASES:
        raise BenchError(f"That would take {common.n:,} cases, and the limit is {MAX_CASES:,}.")

    defended = {v.key: [planner.defended(v, chain) for chain in chains] for v in victims}
    everyone = [each for own in defended.values() for each in own]
    jobs: list[Job] = []
    for attack in attacks:
        cases = common
        if folder := attack.description.terms.own_cases:
            targeted = task.targets != UNTARGETED
            own_cases = listed_cases(task, request.seed, folder, targeted, n=request.n)
            cases = own_cases.first(request.n or MAX_CASES)
        if "victim" not in attack.uses:
            jobs.append(planner.job(attack, cases, victims[0], everyone))
            continue
        for victim in attacked:
            own, scoring = defended[victim.key], dict.fromkeys(v.key for v in (victim, *targets))
            scored_by = [each for key in scoring for each in defended[key]]
            jobs.append(planner.job(attack, cases, victim, scored_by))
            if request.adaptive:
                jobs += [planner.job(attack, cases, victim, [each], each) for each in own[1:]]

    # A default gives way to the same metric with other settings, such as fid:reference=DIR.
    by_name = {metric.point.name: metric for metric in reversed(asked_for) if metric.point}
    defaults = [
        by_name.get(name) or catalog.choose("metric", name)
        for name in _default_metrics(attacks, chains, request.fidelity)
    ]
    return planner.plan(jobs, distinct([*defaults, *asked_for]))


def _available(choices: Sequence[Labelled], check: Callable[[Labelled], object]) -> list[Labelled]:
    """Leaves out the choices that came from `all` and lack a model or data."""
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


def _default_metrics(
    attacks: Sequence[Choice], chains: Sequence[Chain], fidelity: bool
) -> list[str]:
    names = ["asr", "valid_asr"]
    if len(chains) > 1:
        names += ["net_asr", "accuracy"]
    if any(chain.detects for chain in chains):
        names += ["rejected", "auroc"]
    if any(attack.description.terms.control for attack in attacks):
        names += ["validity"]
    if fidelity:
        names += ["kid", "fid"]
    return [*names, "cost"]
