import json
import shutil
from functools import partialmethod

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from bench.training.checkpoint import Checkpoint
from bench.training.classifier import fit_logistic


def made_by(file):
    with safe_open(file, "pt") as tensors:
        return json.loads(tensors.metadata()["made_by"])


@pytest.fixture
def killed_after(monkeypatch):
    """Makes training save at every step, and die once at the given one."""
    monkeypatch.setattr(Checkpoint, "__init__", partialmethod(Checkpoint.__init__, every_seconds=0))
    reached, seen = Checkpoint.reached, []

    def kill_at(last):
        def reached_then_die(self, steps):
            reached(self, steps)
            seen.append(steps)
            if len(seen) == last:
                raise KeyboardInterrupt

        monkeypatch.setattr(Checkpoint, "reached", reached_then_die)
        return seen

    return kill_at


def test_the_head_reaches_the_optimum_of_its_objective():
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(90) % 3
    features = 5 + 3 * (torch.randn(90, 4, generator=generator) + torch.eye(4)[labels])
    head = fit_logistic(features, labels, 3)
    residual = (features @ head["weight"].T + head["bias"]).softmax(1) - torch.eye(3)[labels]
    centred = features - features.mean(0)
    gradient = residual.T @ centred / 90 + 2 * 0.01 * head["weight"] * centred.var()
    assert gradient.abs().max() < 1e-3
    assert residual.mean(0).abs().max() < 1e-3


def test_train_classifier_writes_a_head_with_its_origin(cli, own_task):
    command = ("train", "classifier", "first", "--task", own_task)
    command += ("--data", own_task.parent / "data.parquet")
    assert "Add --force" in cli(*command).stderr
    assert "correct: 12 of 12 held-out images" in cli(*command, "--force").stdout
    origin = made_by(own_task.parent / "first.safetensors")
    assert origin["command"].startswith("bench train classifier first")
    assert origin["data"]["rows"] == 60


def test_shipped_artifacts_spare_a_new_cache_training_and_screening(cli, run, own_task, cache):
    own_task.write_text(own_task.read_text().replace("confidence = 0.0", "confidence = 0.7"))
    cli("train", "attack", "semdiff", "--task", own_task, "--precision", "float32")
    cli("train", "cases", "--seed", 0, "-n", 3, "--task", own_task)
    first = run("semdiff", task=own_task)
    shutil.rmtree(cache)
    again = run("semdiff", task=own_task)
    assert not list(cache.glob("v1/prepared/*"))
    assert first.cases.attempt.max() > 0
    assert again.cases[["attempt", "source"]].equals(first.cases[["attempt", "source"]])


@pytest.mark.parametrize(
    ("command", "file", "steps"),
    [
        ("gan --steps 3 --data DATA", "gan.safetensors", 3),
        ("classifier robust --adversarial 4 --epochs 3 --data DATA", "robust/model.safetensors", 3),
        ("attack semdiff:train_batch=1,train_optimizer=adam", "artifacts/semdiff-*", 4),
        ("defense srnet", "artifacts/srnet-*", 3),
    ],
)
def test_training_resumes_to_the_same_weights(
    cli, run, own_task, cache, killed_after, command, file, steps
):
    arguments = command.replace("DATA", str(own_task.parent / "data.parquet")).split()
    arguments = ("train", *arguments, "--task", own_task, "--force")
    cli(*arguments)
    (file,) = own_task.parent.glob(file)
    unbroken = load_file(file)
    shutil.rmtree(cache)

    taken = killed_after(2)
    assert [cli(*arguments).exit_code for _ in range(2)] == [130, 0]
    assert taken == list(range(1, steps + 1))
    torch.testing.assert_close(load_file(file), unbroken, atol=0, rtol=0)
    assert made_by(file)["command"].startswith(f"bench train {command.split()[0]}")
    assert list(run("ugan:steps=0", "adversarial-training", task=own_task).n) == [4] * 4
