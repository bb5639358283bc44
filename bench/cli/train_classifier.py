"""`bench train classifier`."""

import json
from pathlib import Path

import click

from ..errors import BenchError, unknown
from ..keys import key_of
from ..pipeline.harness import Harness
from ..store.entry import write_atomically
from . import options
from .destination import destination


@click.command()
@click.argument("name")
@options.dataset
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.2,
    show_default=True,
    help="The share of rows, from the end, that is only tested on.",
)
@click.option(
    "--test",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the held-out rows from this other file, and train on all of --data.",
)
@click.option(
    "--adversarial",
    type=click.IntRange(1, 64),
    metavar="LEVELS",
    help="Train a whole small network against LEVELS/255 perturbations. It resumes if killed.",
)
@click.option("--epochs", type=click.IntRange(1), help="With --adversarial. [default: 12]")
@options.force
@options.with_harness
def classifier(
    harness: Harness,
    name: str,
    data: Path,
    holdout: float,
    test: Path | None,
    adversarial: int | None,
    epochs: int | None,
    force: bool,
) -> None:
    """Fit the head of NAME: a victim, a judge, `auxiliary` or `robust`."""
    task = harness.task
    if name not in task.classifiers:
        raise unknown("classifier", name, task.classifiers)
    spec = task.classifiers[name]
    if adversarial:
        weights = spec.folder / "model.safetensors" if spec.folder and not spec.head else None
        file = destination(weights, f"a `folder`, and no `head`, for {name}", force)
    elif epochs:
        raise BenchError("A head is fitted to convergence. Drop --epochs, or add --adversarial.")
    else:
        file = destination(spec.head, f"a `head` for {name}", force)

    from ..data.dataset import read_split
    from ..models.classifier import load_classifier
    from ..models.weights import pack
    from ..training.adversarial import robust_accuracy, robust_config, train_robust
    from ..training.checkpoint import Checkpoint
    from ..training.classifier import train_head

    hardware = harness.models.hardware
    fitted, held_out = read_split(data, test, holdout, task)
    command = f"bench train classifier {name} --task {task.name} --data {data.name}"
    command += f" --holdout {holdout}" + (f" --test {test.name}" if test else "")
    if adversarial:
        config, epochs = robust_config(len(task.classes)), epochs or 12
        command += f" --adversarial {adversarial} --epochs {epochs}"
        key = key_of(command, fitted.origin, config, spec.size)
        checkpoint = Checkpoint(harness.store.shelf("prepared", key, f"{name}, {task.name}"))
        tensors = train_robust(
            config, spec.size, fitted, adversarial / 255, epochs, hardware, checkpoint
        )
        write_atomically(file.with_name("config.json"), json.dumps(config).encode() + b"\n")
        write_atomically(file, pack(tensors))
        checkpoint.discard()
        results = robust_accuracy(load_classifier(spec), held_out, hardware)
    else:
        tensors, results = train_head(spec, len(task.classes), fitted, held_out, hardware)
    made_by = {"command": command, "data": fitted.origin, "seed": 0, "held_out": results}
    write_atomically(file, pack(tensors, {**made_by, **hardware.record()}))
    click.echo(file)
    for what, count in results.items():
        if what != "n":
            share = f"{count} of {len(held_out)} held-out images ({count / len(held_out):.1%})"
            click.echo(f"{what.replace('_', ' ')}: {share}")
