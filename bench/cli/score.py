"""`bench score`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from ..pipeline.machine import Machine
from ..pipeline.score import score as score_folder
from ..store.store import Store
from ..tables.score import score_sheet
from ..tables.sheet import FORMATS
from . import options


@click.command()
@click.argument("folder", type=Path)
@click.option("--reference", type=Path, help="The images to compare with.")
@click.option(
    "--metric",
    multiple=True,
    metavar=options.SPEC,
    help="Repeat it, or give `all`. [default: kid, fid]",
)
@options.device
@options.batch_size
@options.cache
@options.format_
def score(
    folder: Path,
    reference: Path | None,
    metric: tuple[str, ...],
    device: str,
    batch_size: int | None,
    cache: Path | None,
    format_: str,
) -> None:
    """Measure the images below FOLDER, at their own size. It needs no task and no labels.

    FOLDER may also be a .npy, .npz or .pt file, or a pattern in quotes, such as 'out/*_adv.png'.

    \b
    bench score made --reference real --metric fid --metric brisque
    """
    with redirect_stdout(sys.stderr):
        machine = Machine(device, requested_batch_size=batch_size)
        scores = score_folder(folder, metric, reference, Store(cache), machine)
    click.echo(FORMATS[format_](score_sheet(scores)))
    scores.require_named_metrics()
