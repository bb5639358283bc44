"""Names all that a board's figures depend on, so that unlike results are never ranked together."""

from collections.abc import Sequence

from ..keys import key_of
from ..pipeline.case_set import CaseSet
from ..pipeline.defended import DefendedVictim
from ..pipeline.images import AttackStep
from ..pipeline.quality import Quality
from ..plugins.choice import Choice
from .board import Board
from .result import Protocol

VERSION = 1
"""Raise it when success or validity is decided in another way."""


def shared_protocol(
    board: Board,
    cases: CaseSet,
    scored_by: Sequence[DefendedVictim],
    metrics: Sequence[Choice],
    quality: Quality,
) -> Protocol:
    harness = cases.source.harness
    protocol: Protocol = {
        "version": VERSION,
        "task": board.task,
        "seed": board.seed,
        "n": board.n,
        "cases": key_of(cases.source.key, [case.id for case in cases.cases]),
        "margin": harness.task.margin,
        "judges": [harness.identity(judge) for judge in harness.task.judges.values()],
    }
    for defended in scored_by:
        victim, chain = defended.victim, defended.chain
        protocol[f"victim {victim.label}"] = harness.identity(victim.model)  # type: ignore[arg-type]
        protocol[f"defense {chain.label}"] = [_declared(link) for link in chain.links]
        # This covers the defense's trained weights and its calibration images.
        protocol[f"defense {chain.label} on {victim.label}"] = defended.scorer.key
    for metric in metrics:
        protocol[f"metric {metric.label}"] = key_of(metric.identity, quality.real_digest(metric))
    return protocol


def attack_protocol(step: AttackStep) -> Protocol:
    """Not its trained weights: each machine may train its own, as it makes its own images."""
    harness, attack = step.harness, step.attack
    models = harness.task.models(attack.description.step.uses)
    identities = {role: harness.identity(model) for role, model in models.items()}
    return identities | {f"attack {attack.label}": _declared(attack)}


def _declared(choice: Choice) -> Protocol:
    step = choice.description.step
    return {"version": step.version, "code": choice.code, "parameters": step.params}
