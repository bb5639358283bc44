"""`bench run`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ..cluster import dispatch
from ..pipeline.request import Request
from ..progress import notify
from ..tables.run import run_sheet
from ..tables.sheet import FORMATS
from . import options


@click.command()
@click.option(
    "--attack", multiple=True, metavar=options.SPEC, help="Compared with the clean control."
)
@click.option(
    "--defense", multiple=True, metavar=options.SPEC, help="Compared with none. Chain as a+b."
)
@click.option("--metric", multiple=True, metavar=options.SPEC, help="Added to the default columns.")
@click.option(
    "--fidelity/--no-fidelity", default=True, help="Whether KID and FID are among those columns."
)
@click.option(
    "--victim",
    multiple=True,
    metavar="NAME",
    help="Or timm:NAME, or an ensemble a+b. [default: the task's first]",
)
@options.task
@click.option("-n", type=int, help="How many cases. [default: the task's, 16 on cifar10]")
@click.option("--seed", default=0, show_default=True, help="Chooses the cases.")
@click.option("--adaptive", is_flag=True, help="Also run each attack against each defense.")
@click.option("--transfer", is_flag=True, help="Also score the images on the other victims.")
@click.option(
    "--transfer-to", multiple=True, metavar="NAME", help="Also score the images on this model."
)
@options.held_out
@click.option("--save", type=options.FOLDER, help="Write the images and a labels.csv here.")
@options.devices
@options.precision
@options.batch_size
@click.option(
    "--compile/--no-compile", default=None, help="The generator. [default: on a GPU, from 128 px]"
)
@options.slurm
@options.workers
@options.sbatch
@click.option("--dry-run", is_flag=True, help="Say what is cached and missing, and the time.")
@options.cache
@options.format_
def run(format_: str, dry_run: bool, **arguments: Any) -> None:
    """Attack, defend, score and print the table. Only what is not cached is computed.

    --attack, --defense, --metric, --victim and --transfer-to repeat, and take `all`.

    \b
    bench run --attack semdiff --defense jpeg
    bench run --attack semdiff:passes=20 --defense jpeg:quality=50 -n 200
    """
    request = Request.checked(arguments)
    if dry_run:
        click.echo(FORMATS[format_](dispatch.dry_run(request)))
        return
    # Libraries and plugins print, and standard output is for the result alone.
    with redirect_stdout(sys.stderr):
        results = dispatch.run(request)
    click.echo(FORMATS[format_](run_sheet(results)))
    if crashes := results.crashes():
        notify("\n".join(f"Error: {crash}" for crash in crashes))
        sys.exit(1)
    results.require_named_metrics()
