"""`bench leaderboard`."""

import sys
from contextlib import redirect_stdout
from functools import partial
from os.path import relpath
from pathlib import Path
from typing import Any

import click

from ..boards.board import all_boards, load_board
from ..errors import BenchError
from ..progress import notify
from . import options


@click.command()
@click.argument("names", nargs=-1, metavar="[BOARD]...")
@click.option("--run", is_flag=True, help="First compute what is missing or out of date.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a table or result is stale.")
@click.option(
    "--merge",
    "others",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="First take in the results of this other copy of the board.",
)
@options.devices
@options.precision
@options.batch_size
@options.slurm
@options.workers
@options.sbatch
@options.cache
def leaderboard(
    names: tuple[str, ...],
    run: bool,
    check: bool,
    others: tuple[Path, ...],
    **resources: Any,
) -> None:
    """Regenerate boards' tables from their results. It needs no model and no cache.

    BOARD is a folder with a board.toml, or a name under ./leaderboards. [default: all of those]
    """
    # Imported here so that other commands do not wait for SciPy.
    from ..boards import regenerate
    from ..boards.request import BoardRequest
    from ..cluster.board import update_board

    if check and (run or others):
        raise BenchError("--check changes nothing, so it takes neither --run nor --merge.")
    if resources["slurm"] and not run:
        raise BenchError("--slurm goes with --run.")
    if others and len(names) != 1:
        raise BenchError("Name the one board to merge into.")
    problems: list[str] = []
    for board in list(map(load_board, names)) or all_boards():
        if check:
            problems += regenerate.check(board)
            continue
        update = partial(update_board, BoardRequest.checked(resources | {"board": board.folder}))
        with redirect_stdout(sys.stderr):
            changed, errors = regenerate.regenerate(board, others, update if run else None)
        click.echo(f"{relpath(board.folder / 'tables')}: {len(changed)} files changed")
        problems += errors
    if problems:
        notify("\n".join(f"Error: {problem}" for problem in problems))
        sys.exit(1)
