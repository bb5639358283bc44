"""Names all that a board's figures depend on, so that unlike results are never ranked together."""

from ..keys import key_of
from ..pipeline.keys import Trained, defended_key
from ..pipeline.metrics import real_vectors_file
from ..pipeline.plan import DefendedVictim, Step
from ..pipeline.planner import Planner
from ..plugins.choice import Choice
from .board import Board
from .result import Protocol

VERSION = 1
"""Raise it when success or validity is decided in another way."""


def shared_protocol(board: Board, planner: Planner, cases: str, metrics: list[Choice]) -> Protocol:
    """The part that every result of the board has. `cases` is a hash of the cases."""
    task, store = planner.task, planner.catalog.store
    protocol: Protocol = {
        "version": VERSION,
        "task": board.task,
        "seed": board.seed,
        "n": board.n,
        "cases": cases,
        "margin": task.margin,
        "effort": task.effort,
        "judges": [planner.identity(judge) for judge in task.judges.values()],
    }
    for metric in metrics:
        real = real_vectors_file(metric, task)
        protocol[f"metric {metric.label}"] = key_of(metric.identity, real and store.content(real))
    return protocol


def defense_protocol(defended: DefendedVictim, planner: Planner, trained: Trained) -> Protocol:
    victim, chain = defended.victim, defended.chain
    return {
        **{f"victim {part.label}": planner.identity(part.network) for part in victim.parts},
        f"defense {chain.label}": [_declared(link) for link in chain.links],
        # This covers the defense's trained weights and its calibration images.
        f"defense {chain.label} on {victim.label}": defended_key(defended, trained),
    }


def attack_protocol(attack: Step) -> Protocol:
    """It leaves out trained weights: each machine may train its own, as it makes its own images."""
    models = {role: model for role, model in attack.models.items() if role != "victim"}
    return models | {f"attack {attack.plugin.label}": _declared(attack.plugin)}


def _declared(choice: Choice) -> Protocol:
    step = choice.description.step
    return {"version": step.version, "code": choice.code, "parameters": step.params}
