"""A board's surrogate × target matrix."""

from dataclasses import replace

from ..pipeline.plan import CONTROL
from ..tables.grid import Grid, GridCell, Line
from ..tables.transfer import BLACK_BOX, NOTES, black_box_mean
from .board import Entrant, Place
from .columns import TIES, Question, block, metric_column, rate_column, sample_note
from .standings import RATE, Standings


def transfer(standings: Standings, name: str, rate: str) -> Grid:
    board, name_of = standings.board, standings.board.name_of
    targets = list(dict.fromkeys([*board.victims, *board.transfer]))
    blocks = [
        _lines(standings, rate, surrogate, [Place(target, defense) for target in targets])
        for defense in board.transfer_under
        for surrogate in board.victims
    ]
    title = f"{metric_column(standings, rate).name} from each surrogate to each target"
    labels = [*["Defense"] * (len(board.transfer_under) > 1), "Surrogate", "Attack"]
    columns = list(map(rate_column, [*map(name_of, targets), BLACK_BOX.capitalize()]))
    return Grid(title, labels, columns, blocks, [sample_note(board.n), TIES, *NOTES], name)


def _lines(standings: Standings, rate: str, surrogate: str, places: list[Place]) -> list[Line]:
    board = standings.board
    first = [board.name_of(places[0].defense)] * (len(board.transfer_under) > 1)
    rows = {
        attack: [*first, board.name_of(surrogate), board.name_of(attack)]
        for attack in (*standings.attacks, CONTROL)
    }
    lines = block(standings, rows, [Question(rate, surrogate, place) for place in places])
    unseen = standings.black_box_targets(surrogate)
    for attack, line in zip(rows, lines, strict=True):
        trials = []
        for at, place in enumerate(places):
            if place.victim in unseen:
                trials.append(standings.trials(Entrant(attack, surrogate), place, rate) or [])
            elif place.victim not in (surrogate, *board.transfer):
                line.cells[at] = GridCell("")
            elif attack != CONTROL:
                line.cells[at] = replace(line.cells[at], mark="white-box")
        mean = black_box_mean(trials) if all(trials) else None
        line.cells.append(GridCell.of(mean, RATE.number_format, board.n))
    return lines
