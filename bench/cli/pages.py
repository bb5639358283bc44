"""`bench report` and `bench rate`."""

from os.path import relpath
from pathlib import Path

import click

from ..boards.board import load_board
from ..errors import BenchError
from . import options

_board = click.argument("name", metavar="[BOARD]", default="cifar10")


@click.command()
@_board
@click.option("--out", type=options.FOLDER, help="[default: the board's `report` folder]")
@options.cache
def report(name: str, out: Path | None, cache: Path | None) -> None:
    """Write a board as one HTML page, and its plots as PDF files. [default: cifar10]"""
    # Imported here so that other commands do not wait for matplotlib.
    from ..pages.report import write_report

    for file in write_report(load_board(name), out, cache):
        click.echo(relpath(file))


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
@click.option("--replace", is_flag=True, help="With --import: it corrects that rater's answers.")
@options.cache
def rate(
    name: str,
    attacks: tuple[str, ...],
    n: int | None,
    out: Path | None,
    answers: tuple[Path, ...],
    replace: bool,
    cache: Path | None,
) -> None:
    """Write a page on which people label a board's images blind. [default: cifar10]"""
    from ..boards.regenerate import add_ratings
    from ..pages.rate import write_rating_page

    if answers and (attacks or n or out):
        raise BenchError("--import writes no page, so it takes no --attack, -n or --out.")
    if replace and not answers:
        raise BenchError("--replace goes with --import.")
    board = load_board(name)
    if answers:
        click.echo(add_ratings(board, answers, replace))
        return
    file = out or board.folder / "report" / "rate.html"
    cases, versions = write_rating_page(board, attacks, n, file, cache)
    click.echo(
        f"{relpath(file)}: {cases} cases in {versions} versions, of which a rater sees one each.\n"
        f"Number the raters from 1. With {versions}, each image is rated once, and with "
        f"{3 * versions} each has a majority of three."
    )
