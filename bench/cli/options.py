"""Options that several commands take."""

from pathlib import Path

import click

from ..tables.sheet import FORMATS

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
held_out = click.option(
    "--data", type=Path, help="For a task of photographs: other ones, to train and calibrate on."
)
batch_size = click.option(
    "--batch-size", type=click.IntRange(1, 512), help="[default: by the device]"
)
format_ = click.option(
    "--format", "format_", type=click.Choice(list(FORMATS)), default="table", show_default=True
)
