"""Options that several commands take."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path

import click

from ..output.formats import FORMATS
from ..pipeline.harness import Harness
from ..store.store import Store
from ..tasks.load import load_task

SPEC = "NAME[:K=V,...]"
FOLDER = click.Path(file_okay=False, path_type=Path)

task = click.option(
    "--task",
    default="cifar10",
    show_default=True,
    metavar="NAME|FILE",
    help="A task's name or its TOML file.",
)
cache = click.option(
    "--cache", type=FOLDER, help="The cache folder. [default: $BENCH_CACHE, or the user's cache]"
)
device = click.option(
    "--device", default="auto", show_default=True, help="cpu, cuda, cuda:N or mps."
)
precision = click.option(
    "--precision",
    type=click.Choice(["auto", "float32", "bfloat16", "float16"]),
    default="auto",
    show_default=True,
    help="For attacks and training. Scoring always uses float32.",
)
dataset = click.option(
    "--data",
    type=Path,
    required=True,
    help="A labelled folder, a Parquet file, or hub:OWNER/NAME/SPLIT.",
)
force = click.option("--force", is_flag=True, help="Replace the file if it exists.")
held_out = click.option(
    "--data", type=Path, help="For a task of photographs: other ones, to train and calibrate on."
)
batch_size = click.option(
    "--batch-size", type=click.IntRange(1, 512), help="[default: by the device]"
)
format_ = click.option(
    "--format", "format_", type=click.Choice(list(FORMATS)), default="table", show_default=True
)


def with_harness(command: Callable[..., None]) -> Callable[..., None]:
    """Give a training command its four usual options, gathered into a first argument."""

    @wraps(command)
    def wrapper(task: str, device: str, precision: str, cache: Path | None, **own: object) -> None:
        command(Harness(load_task(task), Store(cache), device, precision), **own)

    return task(device(precision(cache(wrapper))))
