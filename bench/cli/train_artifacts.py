"""`bench train attack`, `defense` and `cases`: what a run would compute, kept with the task."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ..cases.case import CALIBRATION
from ..errors import BenchError
from ..keys import bytes_digest
from ..pipeline.defended import CALIBRATION_CASES
from ..pipeline.harness import BATCH_SIZE, Harness
from ..pipeline.pictures import Picture
from ..pipeline.prepare import Prepared
from ..pipeline.quality import Quality, reference_file_name
from ..pipeline.sampled_cases import SampledCases
from ..plugins.choice import choose
from ..plugins.registry import Kind
from ..store.entry import write_atomically
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import Task
from . import options
from .destination import destination


def preparation_command(kind: Kind, example: str) -> click.Command:
    @click.command(
        kind,
        help=f"Train what the {kind} NAME[:parameter=value] needs, such as {example}.\n\n"
        "`bench run` does this by itself, into the cache. This puts it among the task's artifacts.",
    )
    @click.argument("name")
    @click.option("--victim", "victims", multiple=True, help="Repeat it, or give `all`.")
    @options.held_out
    @options.force
    @options.with_harness
    def command(
        harness: Harness, name: str, victims: tuple[str, ...], data: Path | None, force: bool
    ) -> None:
        harness = replace(harness, data=data)
        choice = choose(kind, name, harness.task, harness.store)
        if not choice.description.preparation:
            raise BenchError(f"{choice.label} has nothing to train.")
        steps = [Prepared(harness, choice, victim) for victim in harness.victims(victims)]
        files = {_artifact(harness.task, step.file_name, force): step for step in steps}
        for file, step in files.items():
            write_atomically(file, step.build().payload())
            click.echo(file)

    return command


@click.command()
@click.option("-n", type=click.IntRange(1), default=CALIBRATION_CASES, show_default=True)
@click.option("--seed", type=int, help="[default: the cases that detectors are calibrated on]")
@options.force
@options.task
@options.device
@options.cache
def cases(
    n: int, seed: int | None, force: bool, task: str, device: str, cache: Path | None
) -> None:
    """Sample and screen clean cases, so that the task's users need not."""
    harness = Harness(load_task(task), Store(cache), device)
    source = SampledCases(harness, CALIBRATION if seed is None else seed)
    file = _artifact(harness.task, source.file_name, force)

    from ..cases.shipped import pack_cases

    command = f"bench train cases --task {harness.task.name} -n {n}"
    command += "" if seed is None else f" --seed {seed}"
    made_by = {"command": command, "data": "the task's generator", "seed": source.stream}
    write_atomically(file, pack_cases(source.first(n), dict(made_by)))
    click.echo(file)


@click.command()
@options.dataset
@click.option("--metric", default="fid", show_default=True, help="Whose encoder to use.")
@click.option("-n", type=click.IntRange(2), default=2000, show_default=True, help="The first rows.")
@options.force
@options.task
@options.device
@options.cache
def reference(
    data: Path, metric: str, n: int, force: bool, task: str, device: str, cache: Path | None
) -> None:
    """Encode the real images that FID and KID compare with."""
    loaded, store = load_task(task), Store(cache)
    choice = choose("metric", metric, loaded, store)
    if not choice.description.reference:
        raise BenchError(f"{choice.label} does not compare with a set of images.")
    file = _artifact(loaded, reference_file_name(choice), force)

    import torch

    from ..data.dataset import read_dataset
    from ..data.images import encode_png
    from ..models.weights import pack

    dataset = read_dataset(data, loaded, store, n)
    pictures = [Picture(bytes_digest(p.tobytes()), partial(encode_png, p)) for p in dataset.pixels]
    vectors, _ = Quality(store, device, BATCH_SIZE).vectors(
        choice, pictures, str(dataset.origin["sha256"])
    )
    command = (
        f"bench train reference --task {loaded.name} --data {data.name} --metric {metric} -n {n}"
    )
    made_by = {"command": command, "data": dataset.origin, "seed": None}
    write_atomically(file, pack({"vectors": torch.from_numpy(vectors).half()}, dict(made_by)))
    click.echo(file)


def _artifact(task: Task, name: str, force: bool) -> Path:
    return destination(task.artifacts and task.artifacts / name, "an `artifacts` folder", force)
