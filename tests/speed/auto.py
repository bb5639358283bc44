"""`auto` beside the reference AutoAttack, untargeted on cifar10's robust model at 8/255.

python -m tests.speed.auto DATA, where DATA holds labelled real CIFAR-10 images.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from pyautoattack import AutoAttack

from bench import Batch, to_floats
from bench.compute.attack import attempt
from bench.pipeline.cases import listed_cases, make_cases
from bench.store.store import Store
from bench.tasks.load import load_task
from tests.workbench import Workbench

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("-n", type=int, default=100)
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    task = load_task("cifar10:targets=none")
    harness = Workbench(task.changed({"victims": {"robust": task.robust}}), store=Store(folder))
    planned = listed_cases(task, 0, options.data, targets_listed=False).first(options.n)
    cases = make_cases(planned, harness.store, harness.machine)
    batch, choice = Batch.of(cases, "cpu"), harness.choose("attack", "auto")
    robust = harness.models.classifier(task.robust, exact=True).network

    def ours():
        done = attempt(choice.plugin(), cases, harness.context(choice), harness.models)
        ordered = sorted(done, key=lambda each: each.case.index)
        return torch.cat([to_floats(each.pixels[None]) for each in ordered])

    def reference():
        attack = AutoAttack(
            robust, norm="Linf", eps=8 / 255, version="standard", device="cpu", seed=0
        )
        return attack.run_standard_evaluation(batch.clean, batch.source, batch_size=len(batch))[0]

    for name, attack in {
        "clean": lambda: batch.clean,
        "auto": ours,
        "pyautoattack": reference,
    }.items():
        start = time.perf_counter()
        images = attack()
        seconds, moved = time.perf_counter() - start, 255 * (images - batch.clean).abs().max()
        correct = (robust(images).argmax(1) == batch.source).sum()
        print(
            f"{name:13} {correct} of {len(batch)} correct, {moved:.2f}/255, {seconds:.0f} s",
            flush=True,
        )
