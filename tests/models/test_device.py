"""What can be tested of a GPU's pitfalls without one."""

import subprocess
import sys

import pytest
import torch

from bench import BenchError
from bench.models import gpu
from bench.models.device import Hardware, true_float32


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """A driver that lists a GPU."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla V100 (UUID: GPU-1)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    gpu.is_present.cache_clear()
    yield
    gpu.is_present.cache_clear()


@pytest.mark.skipif(torch.cuda.is_available(), reason="It needs a torch that cannot use a GPU.")
def test_a_gpu_that_torch_cannot_use_is_an_error(driver, monkeypatch):
    for device in ("auto", "cuda", "cuda:1"):
        with pytest.raises(BenchError, match=r"cannot use cuda.*--device cpu"):
            Hardware.choose(device)
    assert Hardware.choose("cpu").device.type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    gpu.is_present.cache_clear()
    assert Hardware.choose("auto").device.type != "cuda"


@pytest.mark.skipif(torch.__version__ >= "2.9", reason="the next test covers the newer interface")
def test_scoring_is_in_float32_on_an_older_torch():
    torch.set_float32_matmul_precision("medium")
    with true_float32():
        inside = torch.backends.cudnn.allow_tf32, torch.get_float32_matmul_precision()
    after = torch.backends.cudnn.allow_tf32, torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    assert (inside, after) == ((False, "highest"), (True, "medium"))


@pytest.mark.skipif(torch.__version__ < "2.9", reason="it needs torch's newer interface")
def test_scoring_is_in_float32_however_the_user_has_asked_for_less():
    # In a process of its own, since torch cannot go back from its newer interface to the older.
    code = """
import torch
from bench.models.device import true_float32

b = torch.backends
kinds = b.cudnn.conv, b.cuda.matmul, b.mkldnn.matmul
for setting in (
    "torch.set_float32_matmul_precision('medium')",
    "b.cudnn.conv.fp32_precision, b.cudnn.rnn.fp32_precision = 'tf32', 'ieee'",
    "b.fp32_precision = 'tf32'",
):
    exec(setting)
    before = [kind.fp32_precision for kind in kinds]
    with true_float32():
        assert [kind.fp32_precision for kind in kinds] == ["ieee"] * 3
        torch.nn.Conv2d(1, 1, 1)(torch.ones(1, 1, 8, 8)) @ torch.ones(8, 8)
    assert [kind.fp32_precision for kind in kinds] == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)
