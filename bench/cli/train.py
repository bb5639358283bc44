"""`bench train`: makes the files that a task ships."""

import json
from pathlib import Path

import click

from ..errors import BenchError, unknown
from ..keys import key_of
from ..pipeline.harness import Harness
from ..pipeline.prepare import Prepared
from ..pipeline.sampled_cases import SampledCases
from ..plugins.choice import choose
from ..store.entry import write_atomically
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import Task
from . import options

_data = click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    help="A Parquet file with an `img` or `image` column and a `label` column.",
)
_force = click.option("--force", is_flag=True, help="Replace the file if it exists.")


@click.group()
def train() -> None:
    """Make the files that a task ships. Each goes where the task file says."""


@train.command()
@click.argument("name")
@_data
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.2,
    show_default=True,
    help="The share of rows, from the end, that is only tested on.",
)
@_force
@options.task
@options.device
@options.precision
def classifier(
    name: str, data: Path, holdout: float, force: bool, task: str, device: str, precision: str
) -> None:
    """Fit the head of NAME: a victim, a judge or `auxiliary`."""
    loaded = load_task(task)
    specs = loaded.victims | loaded.judges
    if loaded.auxiliary:
        specs["auxiliary"] = loaded.auxiliary
    if name not in specs:
        raise unknown("classifier", name, specs)
    file = _destination(specs[name].head, f"a `head` for {name}", force)

    from ..data.dataset import read_dataset
    from ..models.device import Hardware
    from ..models.weights import pack
    from ..training.classifier import train_head

    dataset, hardware = read_dataset(data, loaded), Hardware.choose(device, precision)
    tested = max(1, round(holdout * len(dataset)))
    head, correct = train_head(specs[name], loaded.classes, dataset, tested, hardware)
    made_by: dict[str, object] = {
        "command": f"bench train classifier {name} --task {loaded.name} --data {data.name} "
        f"--holdout {holdout}",
        "data": dataset.origin,
        "seed": None,
        "held_out": {"correct": correct, "n": tested},
    }
    write_atomically(file, pack(head, made_by | hardware.record()))
    click.echo(f"{file}: {correct} of {tested} held-out images correct ({correct / tested:.1%})")


@train.command()
@_data
@click.option("--steps", type=click.IntRange(1), default=12_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@_force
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
    file = _destination(loaded.gan, "a `gan` file", force)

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


@train.command()
@click.argument("name")
@click.option("--victim", "victims", multiple=True, help="Repeat it, or give `all`.")
@_force
@options.task
@options.device
@options.precision
@options.cache
def attack(
    name: str,
    victims: tuple[str, ...],
    force: bool,
    task: str,
    device: str,
    precision: str,
    cache: Path | None,
) -> None:
    """Train what the attack NAME[:parameter=value] needs, such as SemDiff's attributes.

    `bench run` does this by itself, into the cache. This puts it among the task's artifacts.
    """
    harness = Harness(load_task(task), Store(cache), device, precision)
    choice = choose("attack", name, harness.task, harness.store)
    if not choice.description.preparation:
        raise BenchError(f"{choice.label} has nothing to train.")
    steps = [Prepared(harness, choice, victim) for victim in harness.victims(victims)]
    files = {_artifact(harness.task, step.file_name, force): step for step in steps}
    for file, step in files.items():
        write_atomically(file, step.build().payload())
        click.echo(file)


@train.command()
@click.option("-n", type=click.IntRange(1), default=100, show_default=True)
@click.option("--seed", default=0, show_default=True)
@_force
@options.task
@options.device
@options.cache
def cases(n: int, seed: int, force: bool, task: str, device: str, cache: Path | None) -> None:
    """List which sample each case of a seed uses, so that users need not screen them."""
    source = SampledCases(Harness(load_task(task), Store(cache), device), seed)
    file = _artifact(source.task, source.file_name, force)
    listing = {
        "command": f"bench train cases --task {source.task.name} --seed {seed} -n {n}",
        "cases": [[case.attempt, case.source] for case in source.first(n)],
    }
    write_atomically(file, json.dumps(listing).encode() + b"\n")
    click.echo(file)


def _artifact(task: Task, name: str, force: bool) -> Path:
    return _destination(task.artifacts and task.artifacts / name, "an `artifacts` folder", force)


def _destination(file: Path | None, setting: str, force: bool) -> Path:
    if file is None:
        raise BenchError(f"The task names no place for this. Give it {setting}.")
    if file.exists() and not force:
        raise BenchError(f"{file} exists already. Add --force to replace it.")
    return file
