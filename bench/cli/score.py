"""`bench score`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from ..output.formats import FORMATS
from ..output.sheet import score_sheet
from ..pipeline import scoring
from ..pipeline.harness import BATCH_SIZE
from ..pipeline.quality import Quality
from ..pipeline.results import require_figures
from ..store.store import Store
from . import options


@click.command()
@click.argument("folder", type=options.FOLDER)
@click.option("--reference", type=options.FOLDER, help="The images to compare with.")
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

    \b
    bench score made --reference real --metric fid --metric brisque
    """
    with redirect_stdout(sys.stderr):
        quality = Quality(Store(cache), device, batch_size or BATCH_SIZE)
        scores = scoring.score(folder, metric or ("kid", "fid"), reference, quality)
    click.echo(FORMATS[format_](score_sheet(scores)))
    require_figures([scores.figures], [chosen.label for chosen in scores.metrics if chosen.by_name])
