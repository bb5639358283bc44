"""`bench train gan`."""

from pathlib import Path

import click

from ..keys import key_of
from ..pipeline.harness import Harness
from ..store.entry import write_atomically
from . import options
from .destination import destination


@click.command()
@options.dataset
@click.option("--steps", type=click.IntRange(1), default=12_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@options.force
@options.with_harness
def gan(harness: Harness, data: Path, steps: int, seed: int, force: bool) -> None:
    """Train the class-conditional GAN that UGAN searches. It resumes after a kill."""
    task = harness.task
    file = destination(task.gan if isinstance(task.gan, Path) else None, "a `gan` file", force)

    from ..data.dataset import read_dataset
    from ..models.weights import pack
    from ..training.checkpoint import Checkpoint
    from ..training.gan import train_gan

    dataset, hardware = read_dataset(data, task, harness.store), harness.models.hardware
    made_by: dict[str, object] = {
        "command": f"bench train gan --task {task.name} --data {data.name} --steps {steps}",
        "data": dataset.origin,
        "seed": seed,
    }
    key = key_of(made_by, task.classes, task.size)
    checkpoint = Checkpoint(harness.store.shelf("prepared", key, f"GAN, {task.name}"))
    weights = train_gan(dataset, len(task.classes), steps, seed, hardware, checkpoint)
    write_atomically(file, pack(weights, made_by | hardware.record()))
    checkpoint.discard()
    click.echo(file)
