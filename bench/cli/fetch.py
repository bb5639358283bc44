"""`bench fetch`."""

import sys
from pathlib import Path
from textwrap import indent

import click

from ..pipeline.fetch import Names, fetch_all
from ..store.store import Store
from ..tasks.load import load_task
from . import options


@click.command()
@click.argument("task", default="cifar10")
@click.option("--attack", multiple=True, metavar=options.SPEC, help="Also what this one needs.")
@click.option("--metric", multiple=True, metavar=options.SPEC, help="Also what this one needs.")
@click.option("--victim", multiple=True, metavar="NAME", help="Also this one, such as timm:NAME.")
@click.option(
    "--data", multiple=True, type=Path, help="Also this data set, as hub:OWNER/NAME/SPLIT."
)
@options.cache
def fetch(
    task: str, attack: Names, metric: Names, victim: Names, data: list[Path], cache: Path | None
) -> None:
    """Download and check all that TASK needs, so that runs work with no network.

    It says what has to be fetched by hand or trained, and then exits 1. [default: cifar10]
    """
    missing = 0
    for name, problem in fetch_all(load_task(task), Store(cache), attack, metric, victim, data):
        missing += bool(problem)
        click.echo(f"MISSING {name}\n{indent(problem, ' ' * 8)}" if problem else f"ok      {name}")
    if missing:
        click.echo(f"{missing} are missing. Runs that do not use them work already.")
        sys.exit(1)
    click.echo("Runs now need no network.")
