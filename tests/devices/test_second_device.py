"""Every attack, defense and metric keeps its tensors on the device that it is given."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

SIMULATED = pytest.mark.skipif(torch.__version__ < "2.10", reason="it needs a back end in Python")
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs an NVIDIA GPU")


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        pytest.param("simulated", "float32", marks=SIMULATED),
        *(pytest.param("cuda", each, marks=CUDA) for each in ("float32", "bfloat16", "float16")),
    ],
)
def test_only_the_planted_mistake_mixes_devices(own_task, device, precision):
    command = [sys.executable, "-m", "tests.devices.everything", own_task, device, precision]
    root = Path(__file__).parent.parent.parent
    finished = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[-3000:]
    failures = json.loads(finished.stdout)
    assert "on the same device" in failures.pop("planted")
    assert failures == {}, finished.stderr[-3000:]


@CUDA
@pytest.mark.parametrize("attack", ["semdiff", "advdiff", "ugan", "pgd:steps=2"])
def test_a_gpu_makes_the_images_that_a_cpu_makes(run, tmp_path, attack):
    cpu, gpu = (
        run(attack, device=device, cache=tmp_path / device).images(attack).astype(int)
        for device in ("cpu", "cuda")
    )
    assert abs(cpu - gpu).mean() < 1
