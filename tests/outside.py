"""A user's own project: a task of four pictures with small factories, and room for plugins."""

import importlib
import os
import sys
import textwrap
from functools import partial

import torch
from safetensors.torch import save_file

import bench
from tests import tiny

TASK = """
trust_victims = true
classes = ["red", "green", "blue"]
size = 16
path = "pictures"
victims.own = { factory = "own_models.py:victim", weights = "victim.safetensors" }
judges.judge = { factory = "own_judge.py:judge" }
metrics = { fid.weights = "ENCODER", kid.weights = "ENCODER" }
"""
MODELS = """
from torch import nn

def victim():
    return nn.Sequential(nn.Flatten(), nn.Dropout(), nn.BatchNorm1d(768), nn.Linear(768, 3))
"""
JUDGE = """
from torch import nn

def judge():
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
"""
_HEADS = {
    "attack": "class Mine(bench.Attack):\n def generate(self, cases, context):\n",
    "transform": "class Mine(bench.Transform):\n def transform(self, images, context):\n",
    "defense": "class Mine(bench.Defense):\n def defend(self, classifier, context):\n",
    "metric": "class Mine(bench.Metric):\n def measure(self, outcomes):\n",
}


class Project:
    def __init__(self, folder, encoder):
        self.folder = folder
        tiny.save_photos(folder / "pictures", 4)
        self.write("task.toml", TASK.replace("ENCODER", encoder.as_posix()))
        self.write("own_models.py", MODELS)
        self.write("own_judge.py", JUDGE)
        self.save_weights("first")
        self.run = partial(bench.run, task="task.toml", device="cpu", precision="float32")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True, parents=True)
        (self.folder / name).write_text(textwrap.dedent(text))
        importlib.invalidate_caches()

    def plugin(self, kind, body, top="", file="mine.py", more=""):
        """Writes a plugin whose main method has this body, and returns its name."""
        imports = "import bench, copy, json, numpy, os, pathlib, random, sys, torch\n"
        method = textwrap.indent(textwrap.dedent(body), "  ")
        self.write(file, f"{imports}{textwrap.dedent(top)}\n{_HEADS[kind]}{method}\n {more}")
        return f"{file}:Mine"

    def save_weights(self, seed):
        state = {f"2.{k}": v for k, v in torch.nn.BatchNorm1d(768).state_dict().items()}
        weight = torch.randn(3, 768, generator=tiny.seeded(seed)) / 20
        state |= {"3.weight": weight, "3.bias": torch.zeros(3)}
        save_file(state, self.folder / "victim.safetensors")


def project_in(tmp_path, task_file, monkeypatch):
    """Yields a project in the working folder, and then forgets its modules."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    yield Project(folder, task_file.with_name("second"))
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(f"{tmp_path}{os.sep}"):
            del sys.modules[name]
