import json
import os
import shutil
import subprocess
import sys
import textwrap
from functools import partial

import pytest
import torch
from click.testing import CliRunner
from hypothesis import settings

import bench
from bench.cli.main import main
from bench.interface.batch import Batch
from bench.interface.stopping import Stopping
from bench.tasks.load import load_task
from tests import tiny
from tests.reference.sampling import Ddim
from tests.workbench import Workbench

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Every test has an empty cache of its own."""
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def weights(tmp_path, monkeypatch):
    """And its own $WEIGHTS."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(tmp_path / "weights"))
    return tmp_path / "weights"


@pytest.fixture(scope="session")
def task_file(tmp_path_factory):
    return tiny.save_task(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def own_task(task_file, tmp_path):
    """A copy of the tiny task that a test may change."""
    return shutil.copytree(task_file.parent, tmp_path / "task") / "task.toml"


@pytest.fixture
def run(task_file):
    """`bench.run` on the tiny task, in float32 so that results are the same on every machine."""
    return partial(bench.run, task=task_file, precision="float32", device="cpu")


@pytest.fixture
def cli():
    return lambda *arguments: CliRunner().invoke(
        main, list(map(str, arguments)), catch_exceptions=False
    )


@pytest.fixture
def harness(task_file):
    return Workbench(load_task(task_file), "cpu", "float32")


@pytest.fixture
def set_up(harness):
    """For a named attack: the attack, a function that gives a fresh batch, and its context."""

    def set_up(spec, n=2, harness=harness):
        choice = harness.choose("attack", spec)
        cases, context = harness.cases(0, n), harness.context(choice)
        return choice.plugin(), lambda: Batch.of(cases, harness.models.device), context

    return set_up


@pytest.fixture
def ddim(harness):
    generator = harness.models.generator(exact=True)
    return Ddim(generator.unet, generator.alphas, generator.timesteps)


@pytest.fixture
def offered(monkeypatch):
    """The images of every round. No case stops early, and the last round counts as its closest."""
    rounds = []

    def surplus(self, images, logits, held):
        rounds.append(images.clone())
        return torch.full((len(images),), -1 / len(rounds))

    monkeypatch.setattr(Stopping, "_surplus", surplus)
    return rounds


class Shell:
    """Runs the real command on the tiny task, with a third-party plugin package on its path."""

    def __init__(self, task_file, folder):
        self.folder = folder
        self.command = [sys.executable, "-m", "bench", "run", "--task", str(task_file)]
        self.command += ["--format", "json"]
        self.environment = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
        # An edit within the same second must not meet stale bytecode.
        self.environment["PYTHONDONTWRITEBYTECODE"] = "1"

    def install(self, attacks, **modules):
        for name, source in modules.items():
            (self.folder / f"{name}.py").write_text(textwrap.dedent(source))
        info = self.folder / "outside-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
        lines = [f"{name} = {target}" for name, target in attacks.items()]
        (info / "entry_points.txt").write_text("\n".join(["[bench.attacks]", *lines]))

    def start(self, *arguments, typed="", **environment):
        process = subprocess.Popen(
            [*self.command, *map(str, arguments)],
            env=self.environment | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        print(typed, file=process.stdin, flush=True)
        return process

    def rows(self, process):
        """The rows of a started run that must succeed, by attack and defense."""
        output, self.errors = process.communicate(timeout=300)
        assert process.returncode == 0, self.errors
        return {(row["attack"], row["defense"]): row for row in json.loads(output)["rows"]}


@pytest.fixture
def shell(task_file, tmp_path, cache):
    (tmp_path / "site").mkdir()
    return Shell(task_file, tmp_path / "site")
