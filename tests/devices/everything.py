"""Runs every built-in on a device, and prints what failed as JSON.

python -m tests.devices.everything TASK_FILE simulated|cuda PRECISION
"""

import json
import sys
import traceback
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import torch

import bench
from bench.models import device
from bench.registry import points
from tests.devices import simulated
from tests.test_versions import THROUGH_PYIQA


class Forgetful(bench.Attack):
    """The planted mistake: its noise is never moved to the device."""

    def generate(self, cases, context):
        return (cases.clean + torch.zeros(cases.clean.shape)).clamp(0, 1)


task, hardware = Path(sys.argv[1]), {"device": sys.argv[2], "precision": sys.argv[3]}
if hardware["device"] == "simulated":
    simulated.install()
    device._named_device, hardware["device"] = torch.device, simulated.NAME
run = partial(bench.run, task=task, n=2, **hardware)
real = f"{task}:path={task.with_name('data.parquet')}"

SETTINGS = {
    "tmdi": "tmdi:steps=2",
    "torchattacks": "torchattacks:name=TIFGSM,steps=1",
    "torchattack": "torchattack:name=MIFGSM,steps=1",
    "diffusion-attack": "diffusion-attack:area=0.5,blend=0.5",
    "advdiffuser": "advdiffuser:inpaint=true",
    "ugan": "ugan:start=projected",
}
attacks = {*points.installed("attack")} - {"folder"}
# The others count outcomes, and hold no tensor. Every run here has FID and KID.
metrics = [
    name
    for name in {*points.installed("metric")} - THROUGH_PYIQA - {"fid", "kid"} | {"lpips"}
    if issubclass(points.find("metric", name).load(), bench.ImageMetric)
]
work = {
    **{name: partial(run, SETTINGS.get(name, name)) for name in sorted(attacks)},
    **{
        name: partial(run, "pgd:steps=1", name, adaptive=name != "none")
        for name in points.installed("defense")
    },
    "metrics": partial(run, "fgsm", (), [*metrics, "lead", "fid:reference=clean"]),
    "untargeted": partial(
        run, ["auto", "semdiff"], "srnet", task=f"{task}:targets=none", adaptive=True
    ),
    "real images": partial(run, ["semdiff", "advdiff"], task=real),
    "ensemble": partial(run, "fgsm", victim="first+second", transfer=True),
    "folder": lambda: (
        run("fgsm", save=(saved := task.with_name("saved"))),
        run(f"folder:path={saved}"),
    ),
    "audit": partial(bench.audit, task, n=2, **hardware),
    "planted": partial(run, Forgetful()),
}
failures = {}
for name, each in work.items():
    try:
        with redirect_stdout(sys.stderr):
            each()
    except Exception as error:
        traceback.print_exc()
        failures[name] = str(error)
print(json.dumps(failures))
