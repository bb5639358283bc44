"""A board's first table: its attacks in order, with their realism beside their success."""

from collections.abc import Iterator

from ..pipeline.plan import UNDEFENDED
from ..records import Estimate
from ..tables.audit import error_rates
from ..tables.grid import Column, Grid, GridCell
from .board import ASR, VALID_ASR, Entrant, Place
from .columns import (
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
from .ranking import places, rate_marks, unbeaten
from .result import joint_protocol
from .standings import RATE, Standings

_EFFORTS = {
    "margin": "Every ranked attack stops a case at the task's margin.",
    "budget": "Every ranked attack spends its whole budget.",
}
_NO_RULE = "The board sets no `effort`, so each attack stops by its own rule."


def ranking(standings: Standings) -> Grid:
    board, realism = standings.board, _realism(standings)
    optional = [m for m in ("lead", realism, "cost") if m and m in board.metrics]
    metrics = [*[VALID_ASR] * board.averages, ASR, *optional]
    blocks, notes = [], []
    for victim in board.victims:
        ranked = places(_scores(standings, victim))
        ranked |= {a: "" for a in (*standings.attacks, *standings.controls) if a not in ranked}
        rows = {
            a: [*victim_label(standings, victim), r, board.name_of(a)] for a, r in ranked.items()
        }
        lines = block(standings, rows, [Question(m, victim, Place(victim)) for m in metrics])
        notes += metric_notes(standings, metrics, lines)
        scores, front = _score_cells(standings, victim), _frontier(standings, victim)
        for attack, line in zip(rows, lines, strict=True):
            line.cells.insert(0, scores[attack])
            if realism:
                line.cells.append(GridCell("yes" if attack in front else ""))
        blocks.append(lines)
    columns = [score_column(standings), *(metric_column(standings, metric) for metric in metrics)]
    defended = board.ranked_under != (UNDEFENDED,)
    how = f"averaged over {len(board.ranked_under)} defenses" if defended else "undefended"
    where = " on black-box targets" * (board.ranked_by == "black-box")
    return Grid(
        f"Ranking by valid ASR{where}, {how}{against(standings)}",
        [*victim_label(standings), "Rank", "Attack"],
        [*columns, *[Column("Unbeaten")] * bool(realism)],
        blocks,
        [*_notes(standings), *dict.fromkeys(notes)],
        "ranking",
    )


def score_column(standings: Standings) -> Column:
    if not standings.board.averages:
        return metric_column(standings, VALID_ASR)
    return rate_column("Score")


def _scores(standings: Standings, victim: str) -> dict[str, list[int]]:
    """Maps each attack that can be ranked to its score on each case."""
    ranked = (attack for attack in standings.attacks if attack not in standings.unranked)
    return {a: scores for a in ranked if (scores := standings.scores(Entrant(a, victim)))}


def _score_cells(standings: Standings, victim: str) -> dict[str, GridCell]:
    scores, n = _scores(standings, victim), standings.board.n
    marks = (
        dict(zip(scores, rate_marks([*scores.values()]), strict=True)) if len(scores) > 1 else {}
    )
    return {
        a: GridCell.of(standings.score(Entrant(a, victim)), RATE.number_format, n, marks.get(a))
        for a in (*standings.attacks, *standings.controls)
    }


def _realism(standings: Standings) -> str | None:
    """KID if the board has it, since it is unbiased, and otherwise FID."""
    listed = {metric.partition(":")[0]: metric for metric in reversed(standings.board.metrics)}
    return listed.get("kid") or listed.get("fid")


def _frontier(standings: Standings, victim: str) -> set[str]:
    points = {}
    for attack, scores in _scores(standings, victim).items():
        distance = standings.figure(
            Entrant(attack, victim), Place(victim), _realism(standings) or ""
        )
        if isinstance(distance, Estimate):
            points[attack] = (float(sum(scores)), -distance.value)
    return unbeaten(points)


def _notes(standings: Standings) -> Iterator[str]:
    board, name_of = standings.board, standings.board.name_of
    yield sample_note(board.n)
    defenses = ", ".join(map(name_of, board.ranked_under))
    if board.ranked_by == "black-box":
        yield (
            "The score is valid ASR averaged over the targets that the attack was not given, with "
            f"the defenses: {defenses}. The other columns are white-box and undefended."
        )
    elif board.averages:
        yield f"The score is valid ASR averaged over {defenses}. The other columns are undefended."
    yield "A rank is one more than the number of attacks that score significantly higher."
    yield "Attacks tie unless an exact paired test, with Holm's correction, parts them at 5%."
    if realism := _realism(standings):
        distance = metric_column(standings, realism).name
        yield f"Unbeaten: no attack has both a higher score and a lower {distance}."
    yield _EFFORTS.get(str(joint_protocol(standings.results.values()).get("effort")), _NO_RULE)
    yield from (f"{name_of(a)} is unranked: {why}." for a, why in standings.unranked.items())
    unaudited = "The judges have not been audited: `bench leaderboard --run` does that."
    yield error_rates(standings.audit) if standings.audit else unaudited
    yield from unpaired_notes(standings)
