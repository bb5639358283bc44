"""Computes the results that a board lacks, or holds under another protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..data.images import read_image
from ..errors import BenchError
from ..keys import key_of, outside_code_in
from ..pipeline.audit import audit
from ..pipeline.cases import make_cases
from ..pipeline.keys import ADAPTIVE_VERSION
from ..pipeline.machine import Machine
from ..pipeline.pairing import paired_by_name
from ..pipeline.plan import Job, Plan, trainings_of
from ..pipeline.planner import Planner
from ..pipeline.runner import get_ready, run_jobs
from ..pipeline.training import train_all
from ..plugins.choice import Choice
from ..progress import notify
from ..store.store import Store
from ..tasks.load import load_task
from .audits import AUDITED_CASES, read_audit, write_audit
from .board import Board, Entrant, Place
from .merge import combined
from .origins import Origins
from .pictures import write_result
from .protocol import attack_protocol, defense_protocol, shared_protocol
from .record import record
from .result import Protocol, Result, differences, joint_protocol
from .standings import stored_results


@dataclass(frozen=True)
class Due:
    """An entrant that has to be run."""

    why: str
    job: Job
    protocol: Protocol


def update(board: Board, store: Store, machine: Machine) -> list[str]:
    """Writes each result as it finishes. Returns the errors of those that could not be written."""
    planner = board_planner(board, store)
    plan, due = plan_board(board, planner, machine)
    problems = _run(board, plan, due, store, machine) if due else []
    protocol = joint_protocol(stored_results(board).values())
    # The protocol does not show what a model's factory has read.
    may_differ = due and outside_code_in(str(protocol.get("judges")))
    if protocol and (may_differ or not read_audit(board.folder, protocol)):
        notify("Auditing the judges.")
        cases = planner.cases(board.seed, min(board.n, AUDITED_CASES))
        write_audit(board.folder, audit(planner, cases, machine), protocol)
    return problems


def board_planner(board: Board, store: Store) -> Planner:
    task = load_task(board.task, board.folder)
    task = task.changed({"effort": board.effort}) if board.effort else task
    return Planner(task, store, board.data, board.folder)


def _run(
    board: Board, plan: Plan, due: dict[Entrant, Due], store: Store, machine: Machine
) -> list[str]:
    stock, stored, problems = get_ready(plan, store, machine), stored_results(board), []
    finished, origins = run_jobs(plan, stock, store, machine), Origins(board)
    for entrant, each in due.items():
        notify(f"Running {entrant}: {each.why}.")
        rows = next(finished)
        if errors := rows[0].images.errors:
            problems += [f"{entrant}, case {case}: {why}" for case, why in errors.items()]
            continue
        result = record(entrant, each.protocol, each.job, rows, plan.metrics, stock.trained)
        entries = list(rows[0].images.entries.values())[: board.gallery]
        result = result.model_copy(update={"pictures": [e.record["pixels"] for e in entries]})
        result, old = origins.noted_in(result, each.job, stock.trained, store), stored.get(entrant)
        if (
            old
            and old.pixels == result.pixels
            and not (differences(old.protocol, each.protocol) or origins.changes(old, True))
        ):
            # Cells that the board no longer lists cost time too.
            result = combined(result, old.model_copy(update={"pictures": []}))
        write_result(board.folder, result, [read_image(e.payload()) for e in entries])
    return problems


def plan_board(board: Board, planner: Planner, machine: Machine) -> tuple[Plan, dict[Entrant, Due]]:
    """The plan for the entrants that are due.

    A protocol names the cases and the defenses' weights, so any that are missing are made first.
    """
    catalog, store = planner.catalog, planner.catalog.store
    cases = planner.cases(board.seed, board.n)
    listed = (catalog.choose("metric", label) for label in board.stored_metrics)
    stored = stored_results(board)
    metrics = [metric for metric in listed if _can_measure(metric, stored, machine)]
    victims = {name: planner.victims([name])[0] for name in (*board.victims, *board.transfer)}
    defended = {
        place: planner.defended(victims[place.victim], *catalog.chains([place.defense]))
        for place in dict.fromkeys(place for places in board.grid.values() for place in places)
    }
    defenses = [step for each in defended.values() for step in each.defenses]
    trained = train_all(trainings_of(defenses), store, machine)
    ids = [case.id for case in make_cases(cases, store, machine)]
    shared = shared_protocol(board, planner, key_of(cases.key, ids), metrics)

    due, waiting = dict[Entrant, Due](), list(board.grid.items())
    controls, origins = set[str](), Origins(board)
    for entrant, places in waiting:
        scored_by, protocol = [defended[place] for place in places], dict(shared)
        for each in scored_by:
            protocol |= defense_protocol(each, planner, trained)
        try:
            attack = paired_by_name(catalog.choose("attack", entrant.attack), catalog)
        except BenchError as error:
            # Someone else's attack need not be installed while its results are good.
            if _why_due(stored.get(entrant), protocol, places, metrics, board):
                raise
            notify(f"Keeping the results of {entrant}, which cannot be checked. {error}")
            continue
        if attack.description.terms.own_cases:
            raise BenchError(
                f"{attack.label} is not made from the board's cases, so it cannot be ranked. Give "
                "its labels.csv a `case` column."
            )
        attack = replace(attack, is_control=entrant.attack in controls)
        against = scored_by[0] if entrant.adaptive_to else None
        job = planner.job(attack, cases, victims[entrant.victim], scored_by, against)
        protocol |= attack_protocol(job.images.attack)
        protocol |= {"adaptive": ADAPTIVE_VERSION} if against else {}
        why = _why_due(stored.get(entrant), protocol, places, metrics, board)
        if not why and (changed := origins.changes(stored[entrant], absent_too=True)):
            why = f"{changed[0]} has changed"
        if why:
            due[entrant] = Due(why, job, protocol)
        control = Entrant((job.control or job.images).attack.plugin.label, entrant.victim)
        controls |= {control.attack} if job.control else set()
        if not entrant.adaptive_to and control not in dict(waiting):
            waiting.append((control, places))
    return planner.plan([each.job for each in due.values()], metrics), due


def _can_measure(metric: Choice, stored: Mapping[Entrant, Result], machine: Machine) -> bool:
    """A metric that the board has no figure of waits for a machine that can load its network."""
    if metric.description.encoder and not any(metric.label in r.metrics for r in stored.values()):
        try:
            machine.encoder(metric)
        except BenchError as error:
            notify(f"{metric.label} will read 'not run'. {error}")
            return False
    return True


def _why_due(
    stored: Result | None,
    protocol: Protocol,
    places: Sequence[Place],
    metrics: Sequence[Choice],
    board: Board,
) -> str:
    if stored is None:
        return "it has no results"
    # Results of 0.2.0 name neither.
    if changed := differences(protocol, {"effort": None, "adaptive": 1} | stored.protocol):
        return f"{changed[0]!r} has changed"
    for place in places:
        if not (cell := stored.cell(place)) or {m.label for m in metrics} - cell.figures.keys():
            return f"it lacks figures for {place.victim} with defense {place.defense}"
    return "it lacks pictures" * (len(stored.pictures) < min(board.gallery, board.n))
