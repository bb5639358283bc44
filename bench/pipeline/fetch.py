"""Downloads what one plan needs, or for `bench fetch` all that a task's runs may need."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, redirect_stdout, suppress
from functools import partial
from pathlib import Path

from .. import compute
from ..data.listing import read_listing
from ..errors import BenchError, MissingFileError, UnsupportedError
from ..plugins.catalog import Catalog
from ..plugins.choice import Choice
from ..store.store import Store
from ..tasks.models import ClassifierSpec, ModelSpec, Pretrained
from ..tasks.schema import Task
from ..tasks.victims import named_victim
from .identity import identity_of
from .machine import Machine
from .metrics import real_vectors_file
from .plan import Plan
from .stock import Stock

Names = Sequence[str]
Supply = tuple[str, Callable[[], object]]
"""The name of something to download, and a function that gets and checks it."""


def fetch_for(plan: Plan, stock: Stock, machine: Machine) -> None:
    """If images are missing, downloads all that is needed, so that no failure comes hours later."""
    if not (attacks := [each.attack for each in plan.image_sets if stock.lacks(each)]):
        return
    machine.hardware()  # This checks the device.
    task, untrained = plan.task, [each for each in plan.trainings if each not in stock.trained]
    teachers = (images.attack for each in untrained for images in each.teachers.values())
    defenses = (step for each in plan.defended for step in each.defenses)
    roles = {role for step in (*attacks, *teachers, *defenses) for role in step.models}
    roles |= {role for training in untrained for role in training.models}
    needed = [*task.models(roles).values(), *(m.network for m in (*plan.victims, *plan.judges))]
    undrawn = any(len(found) < each.n and not each.files for each, found in stock.cases.items())
    if task.generator and (untrained or undrawn):
        needed += [task.generator, *task.screened_by]
    needed += [task.generator for judge in task.judges.values() if judge.denoise]
    for model in dict.fromkeys(needed):
        if isinstance(model, Pretrained):
            compute.load.files.fetch(model)
    for metric in plan.metrics:
        _fetch_metric(metric, task, machine)
    for training in untrained:
        training.plugin.plugin().preparation().fetch()


def fetch_all(
    task: Task, store: Store, attacks: Names, metrics: Names, victims: Names, data: Sequence[Path]
) -> Iterator[tuple[str, str]]:
    """Yields the name of each thing that the task needs, and any reason why it is missing."""
    for name, obtain in _supplies(task, store, attacks, metrics, victims, data):
        try:
            with redirect_stdout(sys.stderr):
                obtain()
        except BenchError as error:
            yield name, str(error)
        else:
            yield name, ""


def _supplies(
    task: Task, store: Store, attacks: Names, metrics: Names, victims: Names, data: Sequence[Path]
) -> Iterator[Supply]:
    catalog, machine = Catalog(task, store), Machine("cpu", "float32")
    models: dict[str, ModelSpec | Path | None] = {
        "generator": task.generator,
        **{f"victim {name}": named_victim(task, name) for name in (*task.victims, *victims)},
        **{f"judge {name}": judge for name, judge in task.judges.items()},
        **{f"screener {name}": screener for name, screener in task.screeners.items()},
        **task.models(["auxiliary", "robust", "gan"]),
    }

    def fetch_attack(name: str) -> None:
        # A task may hold presets for an attack that cannot run on it as they stand.
        with nullcontext() if name in attacks else suppress(UnsupportedError):
            if preparation := catalog.choose("attack", name).plugin().preparation():
                preparation.fetch()

    def fetch_metric(name: str) -> None:
        _fetch_metric(catalog.choose("metric", name), task, machine)

    for name, model in models.items():
        if model:
            yield name, partial(_fetch_model, model, task, store)
    for path in filter(None, (task.path, *data)):
        yield f"data {path}", partial(read_listing, path, task.classes)
    for name in dict.fromkeys((*task.attacks, *attacks)):
        yield f"attack {name}", partial(fetch_attack, name)
    for name in dict.fromkeys(("kid", "fid", *metrics)):
        yield f"metric {name}", partial(fetch_metric, name)


def _fetch_metric(metric: Choice, task: Task, machine: Machine) -> None:
    """Raises now if a metric that was asked for by name lacks its package, weights or data."""
    if metric.by_name and metric.description.encoder:
        real_vectors_file(metric, task)
        machine.encoder(metric)


def _fetch_model(model: ModelSpec | Path, task: Task, store: Store) -> None:
    """Its error names all that is missing, so that one trip fetches it."""
    named = [model] if isinstance(model, Path) else [v for _, v in model if isinstance(v, Path)]
    absent, problems = [file for file in named if not file.exists()], []
    steps: list[Callable[[], object]] = [partial(_obtain, task, file) for file in absent]
    if isinstance(model, ClassifierSpec) and model.weights in absent and not model.factory:
        # Fine-tuning starts from the pretrained weights.
        steps.append(partial(compute.load.files.fetch, model.model_copy(update={"weights": None})))
    elif isinstance(model, Pretrained) and model.folder not in absent:
        steps.append(partial(compute.load.files.fetch, model))
    for step in steps:
        try:
            step()
        except BenchError as error:
            problems.append(str(error))
    if problems:
        raise BenchError("\n".join(problems))
    identity_of(model, task, store)
    # Loaded once and dropped, since a login node may not hold them all.
    models = Machine("cpu", "float32").models(task)
    if isinstance(model, ClassifierSpec):
        models.classifier(model, exact=True)
    elif model is task.generator:
        models.generator(exact=True)
    else:
        models.gan()


def _obtain(task: Task, file: Path) -> None:
    if not (url := task.url_of(file)):
        raise MissingFileError(file, task.cure_for(file))
    compute.load.files.download_url(url, file)
