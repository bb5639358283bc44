"""The tables of a board. Three follow Tables III, IV and V of the SemDiff paper."""

from collections.abc import Iterator, Sequence

from ..pipeline.plan import CONTROL, WORST_CASE
from ..records import Estimate
from ..tables.audit import audit_grid
from ..tables.grid import Grid
from .board import ASR, RATES, VALID_ASR, Entrant, Place, Sweep
from .columns import (
    TIES,
    Question,
    against,
    block,
    metric_column,
    metric_notes,
    rate_column,
    sample_note,
    unpaired_notes,
    victim_label,
)
from .ranking_table import ranking
from .robustness_table import failure_notes, robustness
from .standings import Standings
from .transfer_table import transfer


def tables(standings: Standings) -> Iterator[Grid]:
    board = standings.board
    yield ranking(standings)
    yield quality(standings)
    if board.transfer:
        yield transfer(standings, "transfer", ASR)
        yield transfer(standings, "transfer-valid", VALID_ASR)
    if len(board.columns) > 1:
        yield robustness(standings)
        yield by_defense(standings, "defenses", ASR)
        yield by_defense(standings, "defenses-valid", VALID_ASR)
    yield from detectors(standings)
    if any(board.adaptive.values()):
        yield by_defense(standings, "adaptive", ASR, adaptive=True)
        yield by_defense(standings, "adaptive-valid", VALID_ASR, adaptive=True)
    for number, each in enumerate(board.sweeps, 1):
        yield sweep(standings, f"sweep-{number}", each)
    if standings.audit:
        yield audit_grid("How far the judges can be trusted", standings.audit)


def quality(standings: Standings) -> Grid:
    """Table III: a group of columns for each victim. With one victim, it is Table V."""
    board = standings.board
    metrics = list(dict.fromkeys([*RATES, *board.metrics]))
    groups = {Question(m, v, Place(v)): board.name_of(v) for v in board.victims for m in metrics}
    grouped = len(set(groups.values())) > 1
    lines = block(standings, _everyone(standings), list(groups))
    notes = [
        sample_note(board.n),
        TIES,
        "Other figures tie if their intervals overlap, and FID is never marked.",
        *unpaired_notes(standings),
        *metric_notes(standings, metrics, lines),
    ]
    title = f"Success and quality, undefended{'' if grouped else against(standings)}"
    columns = [metric_column(standings, q.metric, group * grouped) for q, group in groups.items()]
    blocks = [lines[: len(standings.attacks)], lines[len(standings.attacks) :]]
    return Grid(title, ["Attack"], columns, blocks, notes, "quality")


def by_defense(standings: Standings, name: str, rate: str, adaptive: bool = False) -> Grid:
    """Table IV: a block of attacks for each victim, and a column for each defense."""
    board, blocks = standings.board, []
    defenses = board.columns[1:] if adaptive else board.columns
    for victim in board.victims:
        places, first = (
            [Place(victim, defense) for defense in defenses],
            victim_label(standings, victim),
        )
        attacks = board.adaptive if adaptive else _everyone(standings)
        rows = {attack: [*first, board.name_of(attack)] for attack in attacks}
        if len(standings.attacks) > 1:
            rows[WORST_CASE] = [*first, "Worst case"]
        lines = block(standings, rows, [Question(rate, victim, p, adaptive) for p in places])
        rows = {CONTROL: [*first, "Accuracy on clean images"]}
        # It is no success rate, so it has a block of its own and is never sorted among them.
        blocks += [lines, block(standings, rows, [Question("accuracy", victim, p) for p in places])]
    aware = "of attacks that adapt to each defense" if adaptive else "under each defense"
    title = f"{metric_column(standings, rate).name} {aware}{against(standings)}"
    columns = [rate_column(board.name_of(defense)) for defense in defenses]
    notes = [sample_note(board.n), TIES, *_defense_remarks(standings, defenses)]
    notes += ["The worst case counts every attack, adaptive or not."] * (len(standings.attacks) > 1)
    notes += failure_notes(standings) if adaptive else []
    return Grid(title, [*victim_label(standings), "Attack"], columns, blocks, notes, name)


def detectors(standings: Standings) -> Iterator[Grid]:
    board, victim = standings.board, standings.board.victims[0]
    questions = [
        Question(metric, victim, place)
        for place in (Place(victim, defense) for defense in board.columns)
        if isinstance(standings.figure(Entrant(CONTROL, victim), place, "rejected"), Estimate)
        for metric in ("rejected", "auroc")
    ]
    if questions:
        yield Grid(
            f"What the detectors catch, against {board.name_of(victim)}",
            ["Attack"],
            [metric_column(standings, q.metric, board.name_of(q.place.defense)) for q in questions],
            [block(standings, _everyone(standings), questions, marked=False)],
            [sample_note(board.n), "AUROC is against each attack's own control."],
            "detectors",
        )


def sweep(standings: Standings, name: str, swept: Sweep) -> Grid:
    board, victim = standings.board, standings.board.victims[0]
    metrics = list(dict.fromkeys([*RATES, *board.metrics]))
    rows = {attack: [f"{value:g}"] for value, attack in swept.attacks.items()}
    questions = [Question(metric, victim, Place(victim)) for metric in metrics]
    lines = block(standings, rows, questions, marked=False)
    parameter = board.name_of(swept.parameter)
    title = f"{board.name_of(swept.attack)} by {parameter}, against {board.name_of(victim)}"
    columns = [metric_column(standings, metric) for metric in metrics]
    notes = [sample_note(board.n), *metric_notes(standings, metrics, lines)]
    return Grid(title, [parameter], columns, [lines], notes, name)


def _everyone(standings: Standings) -> dict[str, list[str]]:
    """A row for each attack, and then for each control."""
    return {a: [standings.board.name_of(a)] for a in (*standings.attacks, *standings.controls)}


def _defense_remarks(standings: Standings, defenses: Sequence[str]) -> list[str]:
    cells = (cell for result in standings.results.values() for cell in result.cells)
    return list(dict.fromkeys(r for c in cells if c.defense in defenses for r in c.remarks))
