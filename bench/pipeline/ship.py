"""`bench train`: makes the files that a task ships. Each goes where the task file says."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from .. import compute
from ..data.picture import Picture
from ..errors import BenchError, unknown
from ..keys import bytes_digest, key_of
from ..plugins.catalog import Catalog
from ..registry.points import Kind
from ..store.entry import write_atomically
from ..store.store import Store
from ..tasks.case import CALIBRATION
from ..tasks.schema import Task
from . import cases, metrics, training
from .machine import Machine
from .plan import trainings_of
from .planner import Planner

HOLDOUT = 0.2
IMAGES = 2000
"""How many images a judge is fitted on, and how many FID and KID compare with, by default."""
GAN_STEPS = 8000


class Shipper:
    def __init__(self, task: Task, store: Store, machine: Machine, force: bool) -> None:
        """`force` allows it to replace a file."""
        self._task, self._store, self._machine, self._force = task, store, machine, force

    def plugin(
        self, kind: Kind, name: str, victims: Sequence[str], data: Path | None
    ) -> Iterator[Path]:
        store, machine, planner = self._store, self._machine, Planner(self._task, self._store, data)
        choice = planner.catalog.choose(kind, name)
        if not choice.description.preparation:
            raise BenchError(f"{choice.label} has nothing to train.")
        wanted = {}
        for victim in planner.victims(victims):
            *teachers, own = trainings_of([planner.step(choice, victim)])
            trained = training.train_all(teachers, store, machine)
            wanted[self._artifact(training.shipped_name(own, trained))] = (own, trained)
        for file, (own, trained) in wanted.items():
            write_atomically(file, training.train(own, trained, store, machine).payload())
            yield file

    def cases(self, n: int, seed: int | None) -> Path:
        task = self._task
        if not task.generator:
            raise BenchError(f"The task {task.name} has no generator to sample cases from.")
        planned = Planner(task, self._store).samples(CALIBRATION if seed is None else seed, n)
        file = self._artifact(cases.shipped_name(planned))
        command = f"bench train cases --task {task.name} -n {n}"
        command += "" if seed is None else f" --seed {seed}"
        made_by = {"command": command, "data": "the task's generator", "seed": planned.stream}
        drawn = cases.make_cases(planned, self._store, self._machine)
        # Calibration cases are never attacked, so their lead-ins would only take room.
        places = (cases.lead_in_place(planned, c.index, self._store, "") for c in drawn)
        lead_ins = [] if seed is None else [shelf.get(name) for shelf, name in places]
        write_atomically(file, compute.sample.pack_cases(drawn, lead_ins, dict(made_by)))
        return file

    def reference(self, data: Path, metric: str, n: int) -> Path:
        task, store = self._task, self._store
        choice = Catalog(task, store).choose("metric", metric)
        if not choice.description.reference:
            raise BenchError(f"{choice.label} does not compare with a set of images.")
        file = self._artifact(metrics.shipped_name(choice))
        dataset = compute.train.read_dataset(data, task, store, n)
        encode, scope = compute.load.encode_png, str(dataset.origin["sha256"])
        pictures = [Picture(bytes_digest(p.tobytes()), partial(encode, p)) for p in dataset.pixels]
        vectors, *_ = metrics.Measurer(task, store, self._machine).vectors(choice, pictures, scope)
        options = f"--task {task.name} --data {data.name} --metric {metric} -n {n}"
        made_by = {"command": f"bench train reference {options}", "data": dataset.origin}
        write_atomically(file, compute.encode.pack_vectors(vectors, {**made_by, "seed": None}))
        return file

    def gan(self, data: Path, steps: int, seed: int) -> Path:
        task, hardware = self._task, self._machine.hardware()
        task.keep_from_judges(compute.train.CRITIC_BACKBONE)
        file = self._destination(task.gan if isinstance(task.gan, Path) else None, "a `gan` file")
        dataset = compute.train.read_dataset(data, task, self._store)
        command = f"bench train gan --task {task.name} --data {data.name} --steps {steps}"
        made_by: dict[str, object] = {"command": command, "data": dataset.origin, "seed": seed}
        key = key_of(made_by, task.classes, task.size, compute.train.CRITIC_BACKBONE.hub)
        checkpoint = compute.train.Checkpoint(
            self._store.shelf("prepared", key, f"GAN, {task.name}")
        )
        with compute.memory.whole_batches():
            gan = compute.train.train_gan(
                dataset, len(task.classes), steps, seed, hardware, checkpoint
            )
        write_atomically(file, compute.train.pack(gan, made_by | hardware.record()))
        checkpoint.discard()
        return file

    def classifier(
        self,
        name: str,
        data: Path,
        holdout: float,
        test: Path | None,
        adversarial: int | None,
        epochs: int | None,
    ) -> tuple[Path, dict[str, int]]:
        """Returns the file, and how many of `n` held-out images pass each test."""
        task, file = self._task, self._classifier_file(name, adversarial, epochs)
        spec, classes, hardware = (
            task.classifiers[name],
            len(task.classes),
            self._machine.hardware(),
        )
        split = compute.train.read_split(data, test, holdout, task, self._store)
        split[0].require_every_class(task.classes)
        command = f"bench train classifier {name} --task {task.name} --data {data.name}"
        command += f" --holdout {holdout}" + (f" --test {test.name}" if test else "")
        if spec.head:
            with compute.memory.whole_batches():
                tensors, results = compute.train.train_head(spec, classes, *split, hardware)
        else:
            epochs = epochs or (12 if adversarial else 3)
            command += f" --adversarial {adversarial}" * bool(adversarial) + f" --epochs {epochs}"
            key = key_of(command, split[0].origin, classes, str(spec))
            shelf = self._store.shelf("prepared", key, f"{name}, {task.name}")
            checkpoint = compute.train.Checkpoint(shelf)
            with compute.memory.whole_batches():
                tensors, results = compute.train.train_network(
                    spec, file, classes, split, epochs, adversarial, hardware, checkpoint
                )
        made_by = {"command": command, "data": split[0].origin, "seed": 0, "held_out": results}
        write_atomically(file, compute.train.pack(tensors, {**made_by, **hardware.record()}))
        return file, results

    def judge(self, name: str | None, data: Path, n: int) -> tuple[Path, dict[str, int]]:
        """Returns the file, and how many of `n` held-out images the judge labels correctly."""
        task, name = self._task, name or next(iter(self._task.judges))
        if not (spec := task.judges.get(name)):
            raise unknown("judge", name, task.judges)
        if spec.outputs:
            raise BenchError(
                f"A judge is fitted on a timm network with no `outputs`. Drop {name}'s."
            )
        file = self._destination(spec.head, f"a `head` for the judge {name}, on a timm network")
        models = self._machine.models(task)
        dataset = compute.train.read_dataset(data, task, self._store, n, shuffled=True)
        if (first_tested := len(dataset) * 4 // 5) < 1:
            raise BenchError(f"{data} holds one image, and a judge needs others to be tested on.")
        fitted, held_out = dataset[:first_tested], dataset[first_tested:]
        with compute.memory.whole_batches():
            tensors, results = compute.train.train_judge(spec, fitted, held_out, models)
        command = f"bench train judge {name} --task {task.name} --data {data.name} -n {n}"
        made_by = {"command": command, "data": dataset.origin, "seed": 0, "held_out": results}
        write_atomically(file, compute.train.pack(tensors, {**made_by, **models.hardware.record()}))
        return file, results

    def _classifier_file(self, name: str, adversarial: int | None, epochs: int | None) -> Path:
        if not (spec := self._task.classifiers.get(name)):
            raise unknown("classifier", name, self._task.classifiers)
        if adversarial:
            folder = spec.folder if spec.size and not spec.head else None
            setting = f"a `folder`, a `size` and no `head` for {name}"
            file = self._destination(folder and folder / "model.safetensors", setting)
            self._destination(file.with_name("config.json"), setting)
            return file
        if spec.weights and not spec.factory:
            if spec.weights.suffix != ".safetensors":
                raise BenchError(
                    f"Training writes safetensors. Give {name}'s `weights` that ending."
                )
            return self._destination(spec.weights, "")
        if epochs:
            raise BenchError(
                "A head is fitted to convergence. Drop --epochs, or add --adversarial."
            )
        return self._destination(spec.head, f"a `head` for {name}, or `weights` on a named network")

    def _artifact(self, name: str) -> Path:
        folder = self._task.artifacts
        return self._destination(folder and folder / name, "an `artifacts` folder")

    def _destination(self, file: Path | None, setting: str) -> Path:
        if file is None:
            raise BenchError(f"The task names no place for this. Give it {setting}.")
        if file.exists() and not self._force:
            raise BenchError(f"{file} exists already. Add --force to replace it.")
        return file
