"""Everything that a task's runs may download, each with a function that gets and checks it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from ..data.listing import read_listing
from ..errors import BenchError, MissingFileError, UnsupportedError
from ..models.files import download_url, fetch
from ..models.loaded import Models
from ..plugins.choice import choose
from ..tasks.models import ClassifierSpec, ModelSpec, Pretrained
from ..tasks.schema import Task
from ..tasks.victims import named_victim
from .harness import Harness
from .quality import Quality

Supply = tuple[str, Callable[[], object]]


def supplies(
    harness: Harness,
    attacks: Sequence[str],
    metrics: Sequence[str],
    victims: Sequence[str],
    data: Sequence[Path],
) -> Iterator[Supply]:
    task = harness.task
    models: dict[str, ModelSpec | Path | None] = {
        "generator": task.generator,
        **{f"victim {name}": named_victim(task, name) for name in (*task.victims, *victims)},
        **{f"judge {name}": judge for name, judge in task.judges.items()},
        **task.models(["auxiliary", "robust", "gan"]),
    }
    for name, model in models.items():
        if model:
            yield name, partial(_model, harness, model)
    for path in filter(None, (task.path, *data)):
        yield f"data {path}", partial(read_listing, path, task.classes)
    for attack in dict.fromkeys((*task.attacks, *attacks)):
        yield f"attack {attack}", partial(_training, harness, attack, attack in attacks)
    quality = Quality(harness.store, "cpu", 1, task)
    for metric in dict.fromkeys(("kid", "fid", *metrics)):
        yield f"metric {metric}", partial(_metric, harness, quality, metric)


def _model(harness: Harness, model: ModelSpec | Path) -> None:
    """It names all that is missing, so that one trip fetches it."""
    task, problems = harness.task, []
    named = [model] if isinstance(model, Path) else [v for _, v in model if isinstance(v, Path)]
    absent = [file for file in named if not file.exists()]
    steps: list[Callable[[], object]] = [partial(_obtain, task, file) for file in absent]
    if isinstance(model, ClassifierSpec) and model.weights in absent and not model.factory:
        # Fine-tuning starts from the pretrained weights.
        steps.append(partial(fetch, model.model_copy(update={"weights": None})))
    elif isinstance(model, Pretrained) and model.folder not in absent:
        steps.append(partial(fetch, model))
    for step in steps:
        try:
            step()
        except BenchError as error:
            problems.append(str(error))
    if problems:
        raise BenchError("\n".join(problems))
    harness.identity(model)
    # Loaded once and dropped, since a login node may not hold them all.
    models = Models(harness.task, harness.models.hardware)
    if isinstance(model, ClassifierSpec):
        models.classifier(model, exact=True)
    elif model is harness.task.generator:
        models.generator(exact=True)
    else:
        models.gan()


def _obtain(task: Task, file: Path) -> None:
    if not (url := task.url_of(file)):
        raise MissingFileError(file, task.cure_for(file))
    download_url(url, file)


def _training(harness: Harness, attack: str, by_name: bool) -> None:
    """A task may hold presets for an attack that cannot run on it as they stand."""
    with nullcontext() if by_name else suppress(UnsupportedError):
        plugin = choose("attack", attack, harness.task, harness.store).plugin()
        if preparation := plugin.preparation():
            preparation.fetch()


def _metric(harness: Harness, quality: Quality, name: str) -> None:
    quality.check(choose("metric", name, harness.task, harness.store))
