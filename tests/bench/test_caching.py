"""What a change recomputes, and what it must not."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import bench
from tests import tiny


def generated(table):
    return dict(zip(table.attack, table.generated, strict=True))


class Dim(bench.Attack):
    factor: float = 0.5

    def generate(self, cases, context):
        return cases.clean * self.factor


def test_only_new_work_is_done(run):
    assert generated(run("semdiff", "jpeg")) == {"clean": 4, "semdiff": 4}
    assert generated(run("semdiff", "jpeg:quality=30", batch_size=3)) == {"clean": 0, "semdiff": 0}
    assert generated(run("semdiff:passes=3"))["semdiff:passes=3"] == 0
    assert generated(run("semdiff", n=6)) == {"clean": 2, "semdiff": 2}
    assert generated(run("semdiff", victim="second")) == {"clean": 0, "semdiff": 4}
    assert generated(run("semdiff", seed=1)) == {"clean": 4, "semdiff": 4}
    assert generated(run("semdiff", precision="bfloat16")) == {"clean": 0, "semdiff": 4}
    assert generated(run("semdiff:passes=2"))["semdiff:passes=2"] == 4


def test_keys_follow_weights_and_settings_but_not_paths_or_unread_models(run, own_task):
    def change(head):
        file = own_task.parent / f"{head}.safetensors"
        save_file({name: 2 * tensor for name, tensor in load_file(file).items()}, file)

    run("semdiff")
    change("second")
    assert generated(run("semdiff", task=own_task)) == {"clean": 0, "semdiff": 0}
    assert generated(run("semdiff", task=f"{own_task}:margin=3")) == {"clean": 0, "semdiff": 4}
    assert generated(run("semdiff", task=f"{own_task}:targets=none"))["semdiff"] == 4
    for head in ("auxiliary", "first"):
        change(head)
        assert generated(run("semdiff", task=own_task)) == {"clean": 0, "semdiff": 4}


@pytest.mark.parametrize("kind", ["cases", "prepared", "images", "verdicts", "metrics", "index"])
def test_truncated_entries_are_recomputed(run, cache, kind):
    first = run("semdiff", "jpeg")
    entries = list(cache.glob(f"v1/{kind}/*/*.entry"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-5])
    again = run("semdiff", "jpeg")
    assert entries
    assert generated(again)["semdiff"] == (4 if kind == "images" else 0)
    assert again.drop(columns="generated").equals(first.drop(columns="generated"))


def test_cases_depend_only_on_task_seed_and_index(run, task_file, tmp_path):
    task = f"{task_file}:confidence=0.7,targets=random"
    many = run(task=task, n=8, batch_size=8)
    few = run(task=task, n=5, batch_size=1, victim="second", cache=tmp_path / "other")
    columns = ["case", "attempt", "source", "target"]
    assert many.cases.attempt.max() > 0
    assert (many.cases.source != many.cases.target).all()
    assert few.cases[columns].equals(many.cases[columns][:5])
    assert np.abs(few.images("clean").astype(int) - many.images("clean")[:5]).max() <= 1


def test_a_live_attack_is_cached_only_under_a_key(run):
    assert [generated(run(Dim()))["Dim"] for _ in range(2)] == [4, 4]
    assert [generated(run(bench.Keyed(Dim(), "v1")))["Dim"] for _ in range(2)] == [4, 0]
    assert generated(run(bench.Keyed(Dim(), "v2")))["Dim"] == 4
    assert generated(run(bench.Keyed(Dim(factor=0.1), "v1")))["Dim:factor=0.1"] == 4


class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = tiny.randomised(torch.nn.Linear(3 * 16 * 16, 3), "live")
        self.scale = 1.0

    def forward(self, images):
        return self.scale * self.linear(images.flatten(1))


def test_a_live_victim_is_keyed_by_weights_and_behaviour_and_left_untouched(run):
    victim, attack = Scaled(), bench.Keyed(Dim(), "v1")
    assert [generated(run(attack, victim=victim))["Dim"] for _ in range(2)] == [4, 0]
    victim.scale = -1.0
    assert generated(run(attack, victim=victim))["Dim"] == 4
    victim.linear.bias.data += 1e-6
    table = run(attack, victim=victim)
    assert generated(table)["Dim"] == 4
    expected = victim(bench.to_floats(table.images("Dim"))).argmax(1).tolist()
    assert list(table.cases.query("attack == 'Dim'").prediction) == expected
    assert victim.training
    assert victim.linear.weight.requires_grad
