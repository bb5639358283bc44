"""The tables of a board. Three follow Tables III, IV and V of the SemDiff paper."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..output.page import cell
from ..pipeline.plan import CONTROL
from ..plugins.metric import Estimate, proportion
from .board import Entrant, Place, Sweep
from .ranking import ranks
from .scores import Question, block, metric_column, metric_notes
from .standings import ASR, RATE, RATES, VALID_ASR, Standings
from .table import BoardTable, Column, Line

_TIES = (
    "Rates tie unless an exact McNemar test, Holm-corrected within the column, parts them at 5%."
)


def tables(standings: Standings) -> Iterator[BoardTable]:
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


def ranking(standings: Standings) -> BoardTable:
    board, blocks = standings.board, []
    metrics = [VALID_ASR, ASR, *(m for m in ("kid", "cost") if m in board.metrics)]
    for victim in board.victims:
        order = in_order(standings, victim)
        lines = block(
            standings,
            [*order, *standings.controls],
            [Question(metric, victim, Place(victim)) for metric in metrics],
            lambda attack: [board.name_of(attack)],
        )
        for line, rank in zip(lines, [*order.values(), *[""] * len(lines)], strict=False):
            line.labels[:0] = [*_victim(standings, victim), rank]
        blocks.append(lines)
    notes = [
        "A rank is one more than the number of attacks with a significantly higher valid ASR.",
        _TIES,
        *_floor(standings),
        *_unpaired(standings),
        *metric_notes(standings, metrics, [line for lines in blocks for line in lines]),
    ]
    return BoardTable(
        "ranking",
        f"Ranking by valid ASR, undefended{_against(standings)}",
        board.n,
        [*_victim(standings), "Rank", "Attack"],
        [metric_column(standings, metric) for metric in metrics],
        blocks,
        notes,
    )


def quality(standings: Standings) -> BoardTable:
    """Table III: a group of columns for each victim. With one victim, it is Table V."""
    board = standings.board
    metrics = list(dict.fromkeys([*RATES, *board.metrics]))
    groups = {Question(m, v, Place(v)): board.name_of(v) for v in board.victims for m in metrics}
    for victim in board.victims:
        for other in (other for other in board.transfer if other != victim):
            group = f"{board.name_of(other)}, from {board.name_of(victim)}"
            groups |= {Question(rate, victim, Place(other)): group for rate in RATES}
    grouped = len(set(groups.values())) > 1
    attacks = [*standings.attacks, *standings.controls]
    lines = block(standings, attacks, list(groups), lambda attack: [board.name_of(attack)])
    return BoardTable(
        "quality",
        f"Success and quality, undefended{'' if grouped else _against(standings)}",
        board.n,
        ["Attack"],
        [metric_column(standings, q.metric, group * grouped) for q, group in groups.items()],
        [lines[: len(standings.attacks)], lines[len(standings.attacks) :]],
        [
            _TIES,
            "Other figures tie if their intervals overlap, and FID is never marked.",
            *_unpaired(standings),
            *metric_notes(standings, metrics, lines),
        ],
    )


def by_defense(standings: Standings, name: str, rate: str, adaptive: bool = False) -> BoardTable:
    """Table IV: a block of attacks for each victim, and a column for each defense."""
    board, blocks = standings.board, []
    defenses = board.columns[1:] if adaptive else board.columns
    attacks = list(board.adaptive) if adaptive else [*standings.attacks, *standings.controls]
    for victim in board.victims:
        places = [Place(victim, defense) for defense in defenses]
        asked = [Question(rate, victim, place, adaptive) for place in places]
        accuracy = [Question("accuracy", victim, place) for place in places]
        lines = block(standings, attacks, asked, lambda attack: [board.name_of(attack)])
        lines += block(standings, [CONTROL], accuracy, lambda _: ["Accuracy on clean images"])
        blocks.append([Line([*_victim(standings, victim), *li.labels], li.scores) for li in lines])
    aware = "of attacks that adapt to each defense" if adaptive else "under each defense"
    return BoardTable(
        name,
        f"{metric_column(standings, rate).name} {aware}{_against(standings)}",
        board.n,
        [*_victim(standings), "Attack"],
        [Column(board.name_of(defense), RATE) for defense in defenses],
        blocks,
        [_TIES, *_defense_remarks(standings, defenses)],
    )


def detectors(standings: Standings) -> Iterator[BoardTable]:
    board, victim = standings.board, standings.board.victims[0]
    questions = [
        Question(metric, victim, place)
        for place in (Place(victim, defense) for defense in board.columns)
        if isinstance(standings.figure(Entrant(CONTROL, victim), place, "rejected"), Estimate)
        for metric in ("rejected", "auroc")
    ]
    if questions:
        attacks = [*standings.attacks, *standings.controls]
        yield BoardTable(
            "detectors",
            f"What the detectors catch, against {board.name_of(victim)}",
            board.n,
            ["Attack"],
            [metric_column(standings, q.metric, board.name_of(q.place.defense)) for q in questions],
            [block(standings, attacks, questions, lambda a: [board.name_of(a)], marked=False)],
            ["AUROC is against each attack's own control."],
        )


def sweep(standings: Standings, name: str, swept: Sweep) -> BoardTable:
    board, victim = standings.board, standings.board.victims[0]
    metrics = list(dict.fromkeys([*RATES, *board.metrics]))
    values = {attack: f"{value:g}" for value, attack in swept.attacks.items()}
    questions = [Question(metric, victim, Place(victim)) for metric in metrics]
    lines = block(standings, list(values), questions, lambda a: [values[a]], marked=False)
    parameter = board.name_of(swept.parameter)
    return BoardTable(
        name,
        f"{board.name_of(swept.attack)} by {parameter}, against {board.name_of(victim)}",
        board.n,
        [parameter],
        [metric_column(standings, metric) for metric in metrics],
        [lines],
        metric_notes(standings, metrics, lines),
    )


def _victim(standings: Standings, victim: str = "Victim") -> list[str]:
    """A first column, which only a board with several victims needs."""
    return [standings.board.name_of(victim)] * (len(standings.board.victims) > 1)


def _against(standings: Standings) -> str:
    victim, *others = standings.board.victims
    return "" if others else f", against {standings.board.name_of(victim)}"


def _floor(standings: Standings) -> Iterator[str]:
    board = standings.board
    if board.floor and (result := standings.results.get(Entrant(board.floor, board.victims[0]))):
        rejected = cell(proportion([bit == "0" for bit in result.valid]), ".1%", board.n)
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
