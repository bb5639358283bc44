"""The tables of a board. Three follow Tables III, IV and V of the SemDiff paper."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..pipeline.plan import CONTROL
from ..records import Estimate, proportion
from ..tables.grid import Grid, GridCell
from .board import ASR, RATES, VALID_ASR, Entrant, Place, Sweep
from .columns import Question, block, metric_column, metric_notes, rate_column, sample_note
from .ranking import ranks
from .standings import Standings

_TIES = (
    "Rates tie unless an exact McNemar test, Holm-corrected within the column, parts them at 5%."
)


def tables(standings: Standings) -> Iterator[Grid]:
    board = standings.board
    yield ranking(standings)
    yield quality(standings)
    if len(board.columns) > 1:
        yield by_defense(standings, "defenses", ASR)
        yield by_defense(standings, "defenses-valid", VALID_ASR)
    yield from detectors(standings)
    if any(board.adaptive.values()):
        yield by_defense(standings, "adaptive", ASR, adaptive=True)
        yield by_defense(standings, "adaptive-valid", VALID_ASR, adaptive=True)
    for number, each in enumerate(board.sweeps, 1):
        yield sweep(standings, f"sweep-{number}", each)


def in_order(standings: Standings, victim: str) -> dict[str, str]:
    """The attacks from best to worst, each with its rank. `2=` is a rank that is shared."""
    trials = {
        attack: each
        for attack in standings.attacks
        if (each := standings.trials(Entrant(attack, victim), Place(victim), VALID_ASR))
    }
    rank_of = dict(zip(trials, ranks(list(trials.values())), strict=True))
    shared = Counter(rank_of.values())
    ordered = sorted(trials, key=lambda attack: (rank_of[attack], -sum(trials[attack])))
    ranked = {a: f"{rank_of[a]}{'=' * (shared[rank_of[a]] > 1)}" for a in ordered}
    return ranked | {attack: "" for attack in standings.attacks if attack not in ranked}


def ranking(standings: Standings) -> Grid:
    board, blocks = standings.board, []
    metrics = [VALID_ASR, ASR, *(m for m in ("kid", "cost") if m in board.metrics)]
    for victim in board.victims:
        order = in_order(standings, victim) | dict.fromkeys(standings.controls, "")
        rows = {a: [*_victim(standings, victim), r, board.name_of(a)] for a, r in order.items()}
        blocks.append(block(standings, rows, [Question(m, victim, Place(victim)) for m in metrics]))
    notes = [
        sample_note(board.n),
        "A rank is one more than the number of attacks with a significantly higher valid ASR.",
        _TIES,
        *_floor(standings),
        *_unpaired(standings),
        *metric_notes(standings, metrics, [line for lines in blocks for line in lines]),
    ]
    title = f"Ranking by valid ASR, undefended{_against(standings)}"
    columns = [metric_column(standings, metric) for metric in metrics]
    return Grid(title, [*_victim(standings), "Rank", "Attack"], columns, blocks, notes, "ranking")


def quality(standings: Standings) -> Grid:
    """Table III: a group of columns for each victim. With one victim, it is Table V."""
    board = standings.board
    metrics = list(dict.fromkeys([*RATES, *board.metrics]))
    groups = {Question(m, v, Place(v)): board.name_of(v) for v in board.victims for m in metrics}
    for victim in board.victims:
        for other in (other for other in board.transfer if other != victim):
            group = f"{board.name_of(other)}, from {board.name_of(victim)}"
            groups |= {Question(rate, victim, Place(other)): group for rate in RATES}
    grouped = len(set(groups.values())) > 1
    lines = block(standings, _everyone(standings), list(groups))
    notes = [
        sample_note(board.n),
        _TIES,
        "Other figures tie if their intervals overlap, and FID is never marked.",
        *_unpaired(standings),
        *metric_notes(standings, metrics, lines),
    ]
    title = f"Success and quality, undefended{'' if grouped else _against(standings)}"
    columns = [metric_column(standings, q.metric, group * grouped) for q, group in groups.items()]
    blocks = [lines[: len(standings.attacks)], lines[len(standings.attacks) :]]
    return Grid(title, ["Attack"], columns, blocks, notes, "quality")


def by_defense(standings: Standings, name: str, rate: str, adaptive: bool = False) -> Grid:
    """Table IV: a block of attacks for each victim, and a column for each defense."""
    board, blocks = standings.board, []
    defenses = board.columns[1:] if adaptive else board.columns
    for victim in board.victims:
        places, first = [Place(victim, defense) for defense in defenses], _victim(standings, victim)
        attacks = board.adaptive if adaptive else _everyone(standings)
        rows = {attack: [*first, board.name_of(attack)] for attack in attacks}
        lines = block(standings, rows, [Question(rate, victim, p, adaptive) for p in places])
        rows = {CONTROL: [*first, "Accuracy on clean images"]}
        blocks.append(
            lines + block(standings, rows, [Question("accuracy", victim, p) for p in places])
        )
    aware = "of attacks that adapt to each defense" if adaptive else "under each defense"
    title = f"{metric_column(standings, rate).name} {aware}{_against(standings)}"
    columns = [rate_column(board.name_of(defense)) for defense in defenses]
    notes = [sample_note(board.n), _TIES, *_defense_remarks(standings, defenses)]
    return Grid(title, [*_victim(standings), "Attack"], columns, blocks, notes, name)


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


def _victim(standings: Standings, victim: str = "Victim") -> list[str]:
    """A first column, which only a board with several victims needs."""
    return [standings.board.name_of(victim)] * (len(standings.board.victims) > 1)


def _against(standings: Standings) -> str:
    victim, *others = standings.board.victims
    return "" if others else f", against {standings.board.name_of(victim)}"


def _floor(standings: Standings) -> Iterator[str]:
    board = standings.board
    if board.floor and (result := standings.results.get(Entrant(board.floor, board.victims[0]))):
        rejected = GridCell.of(proportion([bit == "0" for bit in result.valid]), ".1%", board.n)
        yield (
            f"The judges reject {rejected} of the images of {board.name_of(board.floor)}, whose "
            "bound keeps the class. That is the floor of their error, so valid ASR is cautious."
        )


def _unpaired(standings: Standings) -> Iterator[str]:
    name_of = standings.board.name_of
    for attack in standings.attacks:
        result = standings.results.get(Entrant(attack, standings.board.victims[0]))
        if result and not result.paired:
            control = f" Read it beside {name_of(result.control)}." if result.control else ""
            yield f"{name_of(attack)} does not start from the clean images.{control}"


def _defense_remarks(standings: Standings, defenses: Sequence[str]) -> list[str]:
    cells = (cell for result in standings.results.values() for cell in result.cells)
    return list(dict.fromkeys(r for c in cells if c.defense in defenses for r in c.remarks))
