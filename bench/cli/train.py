"""`bench train`."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..pipeline.defense import CALIBRATION_CASES
from ..pipeline.machine import Machine
from ..pipeline.ship import GAN_STEPS, HOLDOUT, IMAGES, Shipper
from ..registry.points import Kind
from ..store.store import Store
from ..tasks.load import load_task
from . import options

_dataset = click.option(
    "--data",
    type=Path,
    required=True,
    help="A labelled folder, a Parquet file, or hub:OWNER/NAME/SPLIT.",
)


def _with_shipper(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the usual options, gathered into a first argument."""

    @options.task
    @options.device
    @options.cache
    @click.option("--force", is_flag=True, help="Replace the file if it exists.")
    @wraps(command)
    def wrapper(task: str, device: str, cache: Path | None, force: bool, **own: Any) -> None:
        machine = Machine(device, own.pop("precision", "auto"))
        command(Shipper(load_task(task), Store(cache), machine, force), **own)

    return wrapper


def _show(file: Path, results: dict[str, int]) -> None:
    click.echo(file)
    n = results.pop("n")
    for what, count in results.items():
        click.echo(f"{what.replace('_', ' ')}: {count} of {n} held-out images ({count / n:.1%})")


@click.group()
def train() -> None:
    """Make the files that a task ships. Each goes where the task file says."""


@train.command()
@click.argument("name")
@_dataset
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=HOLDOUT,
    show_default=True,
    help="The share of rows, from the end, that is only tested on. A folder is shuffled first.",
)
@click.option(
    "--test",
    type=Path,
    help="Take the held-out rows from this other data, and train on all of --data.",
)
@click.option(
    "--adversarial",
    type=click.IntRange(1, 64),
    metavar="LEVELS",
    help="Train a whole small network against LEVELS/255 perturbations.",
)
@click.option(
    "--epochs", type=click.IntRange(1), help="[default: 3 to fine-tune, 12 with --adversarial]"
)
@options.precision
@_with_shipper
def classifier(shipper: Shipper, **arguments: Any) -> None:
    """Train NAME: a victim, a judge, a screener, `auxiliary`, `robust` or `guide`.

    It fits the model's `head`, or fine-tunes the whole network into its `weights` file. Long
    training resumes if killed.
    """
    _show(*shipper.classifier(**arguments))


@train.command()
@click.argument("name", required=False)
@_dataset
@click.option(
    "-n", type=click.IntRange(2), default=IMAGES, show_default=True, help="The most images."
)
@options.precision
@_with_shipper
def judge(shipper: Shipper, name: str | None, data: Path, n: int) -> None:
    """Fit the `head` of the judge NAME, so that it ignores noise and rejects ruined images.

    A fifth of the images is held out, for `bench audit` too. [default: the task's first judge]
    """
    _show(*shipper.judge(name, data, n))


@train.command()
@_dataset
@click.option("--steps", type=click.IntRange(1), default=GAN_STEPS, show_default=True)
@click.option("--seed", default=0, show_default=True)
@options.precision
@_with_shipper
def gan(shipper: Shipper, data: Path, steps: int, seed: int) -> None:
    """Train the class-conditional GAN that UGAN searches. It resumes after a kill."""
    click.echo(shipper.gan(data, steps, seed))


@train.command()
@click.option("-n", type=click.IntRange(1), default=CALIBRATION_CASES, show_default=True)
@click.option("--seed", type=int, help="[default: the cases that detectors are calibrated on]")
@_with_shipper
def cases(shipper: Shipper, n: int, seed: int | None) -> None:
    """Sample and screen clean cases, so that the task's users need not."""
    click.echo(shipper.cases(n, seed))


@train.command()
@_dataset
@click.option("--metric", default="fid", show_default=True, help="Whose encoder to use.")
@click.option(
    "-n", type=click.IntRange(2), default=IMAGES, show_default=True, help="The first rows."
)
@_with_shipper
def reference(shipper: Shipper, data: Path, metric: str, n: int) -> None:
    """Encode the real images that FID and KID compare with."""
    click.echo(shipper.reference(data, metric, n))


def _add_plugin_command(kind: Kind, example: str) -> None:
    @train.command(
        kind,
        help=f"Train what the {kind} NAME[:parameter=value] needs, such as {example}.\n\n"
        "`bench run` does this by itself, into the cache. This puts it among the task's artifacts.",
    )
    @click.argument("name")
    @click.option("--victim", "victims", multiple=True, help="Repeat it, or give `all`.")
    @options.held_out
    @options.precision
    @_with_shipper
    def command(shipper: Shipper, name: str, victims: tuple[str, ...], data: Path | None) -> None:
        for file in shipper.plugin(kind, name, victims, data):
            click.echo(file)


_add_plugin_command("attack", "SemDiff's attributes")
_add_plugin_command("defense", "SRNet")
