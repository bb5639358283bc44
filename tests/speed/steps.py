"""The three diffusion attacks at 256 px, per step at equal work, on full-size random weights.

No case ever succeeds, so both sides run the same passes on the same batch.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import diffusers
import torch

from bench import Batch, Context, load_classifier
from bench.data.images import encode_png
from bench.store.store import Store
from bench.tasks.case import Case
from bench.tasks.load import load_task
from tests.models import stand_ins
from tests.reference.sampling import first_successes
from tests.speed.rounds import rounds_of
from tests.workbench import Workbench

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=16)
parser.add_argument("--steps", type=int, default=10)
parser.add_argument("--device", default="cuda")
options = parser.parse_args()
if options.device == "cuda" and not torch.cuda.is_available():
    print("Three diffusion attacks at 256 px: not measured, since there is no GPU here.")
    sys.exit()


def save_task(folder):
    diffusers.UNet2DModel(**stand_ins.CELEBAHQ_256).save_pretrained(folder / "unet")
    diffusers.DDPMScheduler().save_pretrained(folder / "unet")
    victim, auxiliary = (
        {"folder": stand_ins.save_timm(folder / name, name, 2)} for name in ("resnet50", "vgg16")
    )
    # One pass each, since a second would let the harness reuse the clean path.
    once = {"passes": 1, "t_start": 499}
    settings = {
        "extends": "celebahq-gender",
        "margin": 1e9,
        "generator": {"folder": "unet", "steps": options.steps, "clip": False},
        "victims": {"resnet50": victim},
        "auxiliary": auxiliary,
        "attacks": {"semdiff": {"passes": 1}, "advdiff": once, "advdiffuser": once},
    }
    return load_task(stand_ins.save_toml(folder / "task.toml", settings))


def seconds(work):
    for _ in ("warming up and compiling", "timed"):
        start = time.perf_counter()
        work()
        if options.device.startswith("cuda"):
            torch.cuda.synchronize(options.device)
    return (time.perf_counter() - start) / options.steps


def compare(name, ours, plain, clean):
    task, device = ours.task, ours.models.device
    attack, spec = ours.choose("attack", name).plugin(), task.victims["resnet50"]
    cases = Batch.of([Case(0, index, 0, 1, clean) for index in range(options.n)], device)
    context, trained = Context(ours.models, task, spec, attack.uses()), None
    if name == "semdiff":
        features = context.generator.encode(cases.noise[:1], 999)
        trained = attack.new_functions(features, context).state_dict()
        context = Context(ours.models, task, spec, attack.uses(), prepared=trained)
    victim = load_classifier(spec).to(device)
    rounds = rounds_of(name, plain, victim, trained)
    slow = seconds(lambda: first_successes(rounds(cases), victim, cases, task.margin))
    fast = seconds(lambda: list(attack.generate(cases, context)))
    print(f"{name:12} baseline {slow:7.3f} s a step, harness {fast:7.3f} s: {slow / fast:.1f}×")


with tempfile.TemporaryDirectory() as name:
    task, store = save_task(Path(name)), Store(Path(name) / "cache")
    grey = encode_png(torch.full((256, 256, 3), 128, dtype=torch.uint8).numpy())
    ours, plain = (
        Workbench(task, options.device, "auto", store=store),
        Workbench(task, options.device, store=store),
    )
    print(f"256 px, {options.n} cases, on {ours.models.hardware.record()}")
    for attack in ("semdiff", "advdiff", "advdiffuser"):
        compare(attack, ours, plain, store.shelf("cases", "grey").put("0", {}, grey))
