"""A board's defenses in order of what is left after the best attack on each case."""

from ..pipeline.plan import CONTROL, UNDEFENDED, WORST_CASE
from ..tables.grid import Column, Grid, GridCell, Line
from .board import ASR, VALID_ASR, Entrant, Place
from .columns import TIES, against, sample_note, victim_label
from .ranking import places
from .standings import RATE, Standings

_COLUMNS = [
    Column("Worst-case valid ASR", RATE.number_format, higher_is_better=False),
    Column("Worst-case ASR", RATE.number_format, higher_is_better=False),
    Column("Clean accuracy", RATE.number_format, higher_is_better=True),
    Column("Adaptive attacks"),
]
_FIGURES = ((WORST_CASE, VALID_ASR), (WORST_CASE, ASR), (CONTROL, "accuracy"))


def robustness(standings: Standings) -> Grid:
    board = standings.board
    notes = [
        sample_note(board.n),
        "A case is lost if any attack breaks it.",
        "A defense is unranked unless an attack has adapted to it with no sign of failure.",
        TIES,
        *failure_notes(standings),
    ]
    title = f"Defenses by their worst case{against(standings)}"
    blocks = [_lines(standings, victim) for victim in board.victims]
    labels = [*victim_label(standings), "Rank", "Defense"]
    return Grid(title, labels, _COLUMNS, blocks, notes, "robustness")


def failure_notes(standings: Standings) -> list[str]:
    return [
        f"{standings.name_of(entrant)}, may have failed: {sign}."
        for entrant, result in standings.results.items()
        for cell in result.cells
        for sign in cell.signs
    ]


def _lines(standings: Standings, victim: str) -> list[Line]:
    board, adapted, held = standings.board, {}, {}
    for place in (Place(victim, defense) for defense in board.columns):
        # Every attack knows the undefended victim.
        attackers, known = standings.attackers(place), place.defense == UNDEFENDED
        aware = [
            each for each in attackers if each.victim == victim and (known or each.adaptive_to)
        ]
        adapted[place.defense] = len(aware)
        cells_of_aware = (standings.results[each].cell(place) for each in aware)
        lost = standings.trials(Entrant(WORST_CASE, victim), place, VALID_ASR)
        if lost and any(cell and not cell.signs for cell in cells_of_aware):
            held[place.defense] = [not each for each in lost]
    ranked, lines = places(held), []
    for defense in dict.fromkeys([*ranked, *board.columns]):
        place = Place(victim, defense)
        figures = (standings.figure(Entrant(a, victim), place, metric) for a, metric in _FIGURES)
        cells = [GridCell.of(figure, RATE.number_format, board.n) for figure in figures]
        labels = [*victim_label(standings, victim), ranked.get(defense, ""), board.name_of(defense)]
        lines.append(Line(labels, [*cells, GridCell(str(adapted[defense]))]))
    return lines
