"""`bench audit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from ..pipeline.audit import audit_task
from ..pipeline.machine import Machine
from ..pipeline.planner import Planner
from ..pipeline.request import MAX_CASES
from ..store.store import Store
from ..tables.audit import audit_sheet
from ..tables.sheet import FORMATS
from ..tasks.load import load_task
from . import options


@click.command()
@options.task
@click.option("--data", type=Path, help="Labelled images to use. [default: the task's cases]")
@click.option(
    "-n",
    type=click.IntRange(1, MAX_CASES),
    help="How many images. [default: up to 200 files, or the task's number of samples]",
)
@options.device
@options.precision
@options.cache
@options.format_
def audit(
    task: str,
    data: Path | None,
    n: int | None,
    device: str,
    precision: str,
    cache: Path | None,
    format_: str,
) -> None:
    """Measure the task's judges on images that surely keep their class, and that surely lose it."""
    with redirect_stdout(sys.stderr):
        planner = Planner(load_task(task), Store(cache))
        result = audit_task(planner, data, n, Machine(device, precision))
    click.echo(FORMATS[format_](audit_sheet(planner.task.name, result)))
