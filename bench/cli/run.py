"""`bench run`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ..output.formats import FORMATS
from ..output.progress import notify
from ..output.sheet import run_sheet
from ..pipeline import runner
from ..pipeline.request import Request
from . import options


@click.command()
@click.option(
    "--attack", multiple=True, metavar=options.SPEC, help="Compared with the clean control."
)
@click.option(
    "--defense", multiple=True, metavar=options.SPEC, help="Compared with none. Chain as a+b."
)
@click.option("--metric", multiple=True, metavar=options.SPEC, help="Added to the default columns.")
@click.option("--victim", multiple=True, metavar="NAME", help="[default: the task's first]")
@options.task
@click.option("-n", type=int, help="How many cases. [default: the task's, 16 on cifar10]")
@click.option("--seed", default=0, show_default=True, help="Chooses the cases.")
@click.option("--adaptive", is_flag=True, help="Also run each attack against each defense.")
@click.option("--transfer", is_flag=True, help="Also score the images on the other victims.")
@options.held_out
@click.option("--save", type=options.FOLDER, help="Write the images and a labels.csv here.")
@options.device
@options.precision
@options.batch_size
@options.cache
@options.format_
def run(format_: str, **arguments: Any) -> None:
    """Attack, defend, score and print the table. Only what is not cached is computed.

    --attack, --defense, --metric and --victim repeat, and take `all`.

    \b
    bench run --attack semdiff --defense jpeg
    bench run --attack semdiff:passes=20 --defense jpeg:quality=50 -n 200
    """
    # Libraries and plugins print, and standard output is for the result alone.
    with redirect_stdout(sys.stderr):
        results = runner.run(Request.checked(arguments))
    click.echo(FORMATS[format_](run_sheet(results)))
    if crashes := results.crashes():
        notify("\n".join(f"Error: {crash}" for crash in crashes))
        sys.exit(1)
    results.require_named_metrics()
