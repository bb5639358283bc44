"""`bench leaderboard`: brings boards' tables up to date, or says which are stale."""

from collections.abc import Callable, Sequence
from os.path import relpath
from pathlib import Path

from ..progress import notify
from .board import Board
from .human import human_tables
from .merge import merge
from .origins import Origins
from .publish import as_markdown, publish, stale_files
from .ratings import import_answers
from .standings import Standings


def regenerate(
    board: Board, others: Sequence[Path], update: Callable[[], list[str]] | None
) -> tuple[list[Path], list[str]]:
    """Merges other copies, calls `update` to compute what is due, and writes the tables.

    Returns the files that changed, and any errors of the attacks.
    """
    for other in others:
        notify(f"Merged {len(merge(board, other))} results from {other}.")
    problems = update() if update else []
    return publish(_standings(board)), problems


def check(board: Board) -> list[str]:
    standings, origins = _standings(board), Origins(board)
    changed = (each for result in standings.results.values() for each in origins.changes(result))
    return [
        *(f"{relpath(file)} is stale. Run `bench leaderboard`." for file in stale_files(standings)),
        *(
            f"{board.folder.name}'s results were made before {each} changed. "
            "Run `bench leaderboard --run`."
            for each in dict.fromkeys(changed)
        ),
    ]


def add_ratings(board: Board, files: Sequence[Path], replace: bool) -> str:
    """Imports raters' answers and rewrites the tables. Returns the raters' tables as Markdown."""
    standings = Standings.of(board)
    import_answers(standings, files, replace)
    publish(standings)
    return "\n\n".join(map(as_markdown, human_tables(standings)))


def _standings(board: Board) -> Standings:
    standings = Standings.of(board)
    if missing := standings.missing:
        notify(
            f"{board.folder.name} lacks figures for {len(missing)} of its attacks, such as "
            f"{missing[0]}. They read 'not run' until --run computes them."
        )
    return standings
