"""Options that several commands take."""

from pathlib import Path

import click

from ..tables.sheet import FORMATS

SPEC = "NAME[:K=V,...]"
FOLDER = click.Path(file_okay=False, path_type=Path)


def _sbatch_option(text: str) -> tuple[str, str | bool]:
    name, has_value, value = text.lstrip("-").partition("=")
    return name, value if has_value else True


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
devices = click.option(
    "--device",
    default="auto",
    show_default=True,
    help="cpu, cuda, cuda:N or mps. A list, or `all`, runs one worker on each.",
)
slurm = click.option("--slurm", is_flag=True, help="Do the work as Slurm jobs, and wait for them.")
workers = click.option("--workers", type=int, help="With --slurm: how many shards. [default: 4]")
sbatch = click.option(
    "--sbatch",
    multiple=True,
    metavar="OPTION[=VALUE]",
    callback=lambda _, __, given: dict(map(_sbatch_option, given)),
    help="With --slurm: a long option of sbatch, such as partition=gpu. mem=none drops a default.",
)
