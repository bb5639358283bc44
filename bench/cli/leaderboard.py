"""`bench leaderboard`."""

import sys
from contextlib import chdir, redirect_stdout
from os.path import relpath
from pathlib import Path

import click

from ..errors import BenchError
from ..output.progress import notify
from ..pipeline.harness import Harness
from ..store.store import Store
from ..tasks.load import load_task
from . import options


@click.command()
@click.argument("names", nargs=-1, metavar="[BOARD]...")
@click.option("--run", is_flag=True, help="First compute what is missing or out of date.")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a table is stale.")
@click.option(
    "--merge",
    "others",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="First take in the results of this other copy of the board.",
)
@options.device
@options.precision
@options.batch_size
@options.cache
def leaderboard(
    names: tuple[str, ...],
    run: bool,
    check: bool,
    others: tuple[Path, ...],
    device: str,
    precision: str,
    batch_size: int | None,
    cache: Path | None,
) -> None:
    """Regenerate boards' tables from their results. It needs no model and no cache.

    BOARD is a folder with a board.toml, or a name under ./leaderboards. [default: all of those]
    """
    from ..boards.board import all_boards, load_board
    from ..boards.compute import BoardRun
    from ..boards.merge import merge
    from ..boards.publish import publish, stale_files
    from ..boards.standings import Standings

    if check and (run or others):
        raise BenchError("--check changes nothing, so it takes neither --run nor --merge.")
    if others and len(names) != 1:
        raise BenchError("Name the one board to merge into.")
    problems: list[str] = []
    store = Store(cache)  # Before any change of folder.
    for board in list(map(load_board, names)) or all_boards():
        for other in others:
            notify(f"Merged {len(merge(board, other))} results from {other}.")
        if run:
            with chdir(board.folder), redirect_stdout(sys.stderr):
                task = load_task(board.task)
                harness = Harness(task, store, device, precision, batch_size, board.data)
                running = BoardRun(board, harness)
                problems += running.run(running.due())
        standings = Standings.of(board)
        if missing := standings.missing:
            notify(
                f"{board.folder.name} lacks figures for {len(missing)} of its attacks, such as "
                f"{missing[0]}. They read 'not run' until --run computes them."
            )
        if check:
            problems += [
                f"{relpath(file)} is stale. Run `bench leaderboard`."
                for file in stale_files(standings)
            ]
        else:
            changed = publish(standings)
            click.echo(f"{relpath(board.folder / 'tables')}: {len(changed)} files changed")
    if problems:
        notify("\n".join(f"Error: {problem}" for problem in problems))
        sys.exit(1)
