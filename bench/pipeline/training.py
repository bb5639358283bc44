"""A plugin's training → its weights: shipped with the task, cached, or trained on first use."""

from dataclasses import replace
from pathlib import Path

from .. import compute
from ..errors import BenchError
from ..keys import key_of
from ..plugins.catalog import Catalog
from ..progress import notify, progress
from ..store.entry import Entry
from ..store.shelf import Shelf
from ..store.store import Store
from ..tasks.case import TRAINING, Case
from .attack import attack, clean_paths, stored_images
from .cases import listed_cases, make_cases
from .inherit import inherit
from .keys import Trained, Weights, is_trained, training_key
from .machine import Machine
from .plan import Training

_NAME = "tensors"


def stored_weights(
    trainings: list[Training], store: Store, precision: str
) -> dict[Training, Weights]:
    """The weights that the task ships or the cache holds. Teachers must come first."""
    trained: dict[Training, Weights] = {}
    for training in trainings:
        teachers = [images.attack for images in training.teachers.values()]
        if is_trained(teachers, trained) and (found := _find(training, trained, store, precision)):
            trained[training] = found
    return trained


def train_all(trainings: list[Training], store: Store, machine: Machine) -> Trained:
    """The weights of every training. Those that are neither shipped nor cached are trained now."""
    trained: dict[Training, Weights] = {}
    for training in trainings:
        if not (weights := _find(training, trained, store, machine.precision)):
            entry = train(training, trained, store, machine)
            weights = Weights(entry, entry.checksum)
        trained[training] = weights
    return trained


def train(training: Training, trained: Trained, store: Store, machine: Machine) -> Entry:
    """The cached weights, trained first if need be. It ignores those that the task ships."""
    shelf = _shelf(training, trained, store, machine.precision)
    # Of outside code, a built-in's training meets only factories, and loading those is quick.
    if not training.plugin.code:
        inherit(
            shelf,
            _key(training, trained, machine.precision),
            [_NAME],
            store,
            lambda: _load_models(training, machine),
        )
    while not (entry := shelf.get(_NAME)):
        notify(f"{training.plugin.label} needs training on {training.task.name}, once.")
        shelf.share_out([_NAME], 1, lambda _: _train(training, shelf, trained, store, machine))
    return entry


def shipped_name(training: Training, trained: Trained) -> str:
    """What the weights are called in a task's `artifacts` folder."""
    plugin = Path(training.plugin.label.partition(":")[0]).stem
    return f"{plugin}-{training_key(training, trained)[:16]}.safetensors"


def _find(training: Training, trained: Trained, store: Store, precision: str) -> Weights | None:
    if file := training.task.artifact(f"*-{training_key(training, trained)[:16]}.safetensors"):
        return Weights(file, store.content(file))
    entry = _shelf(training, trained, store, precision).get(_NAME)
    return Weights(entry, entry.checksum) if entry else None


def _shelf(training: Training, trained: Trained, store: Store, precision: str) -> Shelf:
    label = f"{training.plugin.label}, {training.task.name}, {training.victim.label}"
    return store.shelf("prepared", _key(training, trained, precision), label)


def _key(training: Training, trained: Trained, precision: str) -> str:
    return key_of(training_key(training, trained), precision)


def _load_models(training: Training, machine: Machine) -> None:
    task, roles = training.task, training.plugin.plugin().preparation().uses()
    compute.load.Context(machine.models(task), task, training.victim.network, roles).load_models()


def _train(
    training: Training, shelf: Shelf, trained: Trained, store: Store, machine: Machine
) -> None:
    task, choice, models = training.task, training.plugin, machine.models(training.task)
    preparation = choice.plugin().preparation()

    def cases(n: int, teacher: str | None, folder: Path | None) -> list[Case]:
        """Given a teacher, that attack's images take the place of the clean ones."""
        assert training.data is not None
        source = listed_cases(task, TRAINING, folder, False) if folder else training.data.cases
        clean = make_cases(source.first(n), store, machine)
        if folder or teacher is None:
            return clean
        planned = training.teachers[teacher]
        stored = stored_images(planned, clean, trained, store, machine.precision)
        images = attack(planned, stored, trained, store, machine)
        for case, reason in images.errors.items():
            raise BenchError(f"{teacher} failed on training case {case}: {reason}")
        return [replace(case, clean=entry) for case, entry in images.entries.items()]

    # Training meets each case once, so only a lead-in, which is stored already, is worth a look.
    paths = None
    if training.data and task.generator and task.generator.lead_in:
        paths = clean_paths(training.data.cases, str, store, machine)
    with progress(f"Training {choice.label}", 1) as report:
        context = compute.train.TrainingContext(
            models,
            task,
            training.victim.network,
            preparation.uses(),
            report=report,
            batch_size=machine.attack_batch_size(task.size),
            _cases=cases,
            _paths=paths,
            encoder=lambda metric: machine.encoder(Catalog(None, store).choose("metric", metric)),
            checkpoint=compute.train.Checkpoint(shelf),
        )
        tensors = compute.train.prepare(choice.label, preparation, context, models)
    made_by: dict[str, object] = {
        "command": f"bench train {choice.kind} {choice.label} "
        f"--task {task.name} --victim {training.victim.label}",
        "data": "the task's training cases",
        "seed": 0,
        "parameters": preparation.model_dump(mode="json"),
        **models.hardware.record(),
    }
    shelf.put(_NAME, {}, compute.train.pack(tensors, made_by))
    context.checkpoint.discard()
