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
    """Train NAME: a victim, a judge, `auxiliary` or `robust`.

    It fits the model's `head`, or fine-tunes the whole network into its `weights` file. Long
    training resumes if killed.
    """
    task = harness.task
    if name not in task.classifiers:
        raise unknown("classifier", name, task.classifiers)
    spec, classes = task.classifiers[name], len(task.classes)
    if adversarial:
        weights = spec.folder / "model.safetensors" if spec.folder and spec.size else None
        file = destination(
            None if spec.head else weights, f"a `folder`, a `size` and no `head` for {name}", force
        )
    elif spec.weights and not spec.factory:
        file = destination(spec.weights, "", force)
        if file.suffix != ".safetensors":
            raise BenchError(f"Training writes safetensors. Give {name}'s `weights` that ending.")
    elif epochs:
        raise BenchError("A head is fitted to convergence. Drop --epochs, or add --adversarial.")
    else:
        file = destination(
            spec.head, f"a `head` for {name}, or `weights` on a named network", force
        )

    from ..data.dataset import read_split
    from ..models.classifier import load_classifier
    from ..models.weights import pack
    from ..training.adversarial import robust_accuracy, robust_config, train_robust
    from ..training.checkpoint import Checkpoint
    from ..training.classifier import train_head
    from ..training.fine_tuning import accuracy, fine_tune

    hardware = harness.models.hardware
    fitted, held_out = read_split(data, test, holdout, task, harness.store)
    command = f"bench train classifier {name} --task {task.name} --data {data.name}"
    command += f" --holdout {holdout}" + (f" --test {test.name}" if test else "")
    if spec.head:
        tensors, results = train_head(spec, classes, fitted, held_out, hardware)
    else:
        config, epochs = robust_config(classes), epochs or (12 if adversarial else 3)
        command += f" --adversarial {adversarial}" * bool(adversarial) + f" --epochs {epochs}"
        key = key_of(command, fitted.origin, config if adversarial else str(spec), spec.size)
        checkpoint = Checkpoint(harness.store.shelf("prepared", key, f"{name}, {task.name}"))
        if adversarial:
            eps, size = adversarial / 255, spec.size
            tensors = train_robust(config, size, fitted, eps, epochs, hardware, checkpoint)
            write_atomically(file.with_name("config.json"), json.dumps(config).encode() + b"\n")
        else:
            tensors = fine_tune(spec, classes, fitted, epochs, hardware, checkpoint)
        write_atomically(file, pack(tensors))
        checkpoint.discard()
        tested = robust_accuracy if adversarial else accuracy
        results = tested(load_classifier(spec), held_out, hardware)
    made_by = {"command": command, "data": fitted.origin, "seed": 0, "held_out": results}
    write_atomically(file, pack(tensors, {**made_by, **hardware.record()}))
    click.echo(file)
    for what, count in results.items():
        if what != "n":
            share = f"{count} of {len(held_out)} held-out images ({count / len(held_out):.1%})"
            click.echo(f"{what.replace('_', ' ')}: {share}")
