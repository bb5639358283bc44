"""`bench report` and `bench rate`."""

from os.path import relpath
from pathlib import Path

import click

from ..errors import BenchError
from ..store.entry import write_atomically
from . import options

_board = click.argument("name", metavar="[BOARD]", default="cifar10")


@click.command()
@_board
@click.option("--out", type=options.FOLDER, help="[default: the board's `report` folder]")
def report(name: str, out: Path | None) -> None:
    """Write a board as one HTML page, and its plots as PDF files. [default: cifar10]"""
    from ..boards.board import load_board
    from ..boards.standings import Standings
    from ..pages.report import report_files

    board = load_board(name)
    files = report_files(Standings.of(board))
    folder = out or board.folder / "report"
    _require_ours(folder / "index.html")
    for file, data in files.items():
        write_atomically(folder / file, data)
        click.echo(relpath(folder / file))


@click.command()
@_board
@click.option("--attack", "attacks", multiple=True, help="Repeat it. [default: all of the board's]")
@click.option("-n", type=click.IntRange(1), help="Cases of each. [default: all in the gallery]")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="[default: report/rate.html]"
)
@click.option(
    "--import",
    "answers",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Add a rater's answer file to the board, in place of writing the page. Repeat it.",
)
def rate(
    name: str, attacks: tuple[str, ...], n: int | None, out: Path | None, answers: tuple[Path, ...]
) -> None:
    """Write a page on which people label a board's images blind. [default: cifar10]"""
    from ..boards.board import load_board
    from ..boards.human import human_tables
    from ..boards.publish import publish
    from ..boards.ratings import import_answers
    from ..boards.standings import Standings
    from ..pages.rate import rating_page

    if answers and (attacks or n or out):
        raise BenchError("--import writes no page, so it takes no --attack, -n or --out.")
    standings = Standings.of(load_board(name))
    if answers:
        import_answers(standings, answers)
        publish(standings)
        click.echo("\n\n".join(table.markdown() for table in human_tables(standings)))
        return
    page, images = rating_page(standings, attacks, n)
    file = out or standings.board.folder / "report" / "rate.html"
    _require_ours(file)
    write_atomically(file, page)
    click.echo(f"{relpath(file)}: {images} images")


def _require_ours(page: Path) -> None:
    if page.exists() and b'<meta name="generator" content="uae-bench">' not in page.read_bytes():
        raise BenchError(f"{page} was not written by bench. Choose another --out.")
