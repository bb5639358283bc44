"""`bench train gan`."""

from pathlib import Path

import click

from ..keys import key_of
from ..store.entry import write_atomically
from ..store.store import Store
from ..tasks.load import load_task
from . import options
from .destination import destination


@click.command()
@options.dataset
@click.option("--steps", type=click.IntRange(1), default=12_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@options.force
@options.task
@options.device
@options.precision
@options.cache
def gan(
    data: Path,
    steps: int,
    seed: int,
    force: bool,
    task: str,
    device: str,
    precision: str,
    cache: Path | None,
) -> None:
    """Train the class-conditional GAN that UGAN searches. It resumes after a kill."""
    loaded = load_task(task)
    file = destination(loaded.gan, "a `gan` file", force)

    from ..data.dataset import read_dataset
    from ..models.device import Hardware
    from ..models.weights import pack
    from ..training.checkpoint import Checkpoint
    from ..training.gan import train_gan

    dataset, hardware = read_dataset(data, loaded), Hardware.choose(device, precision)
    made_by: dict[str, object] = {
        "command": f"bench train gan --task {loaded.name} --data {data.name} --steps {steps}",
        "data": dataset.origin,
        "seed": seed,
    }
    key = key_of(made_by, loaded.classes, loaded.size)
    checkpoint = Checkpoint(Store(cache).shelf("prepared", key, f"GAN, {loaded.name}"))
    weights = train_gan(dataset, len(loaded.classes), steps, seed, hardware, checkpoint)
    write_atomically(file, pack(weights, made_by | hardware.record()))
    checkpoint.discard()
    click.echo(file)
