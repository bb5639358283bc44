"""Every attack, defense and metric keeps its tensors on the device that it is given."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch


@pytest.mark.skipif(torch.__version__ < "2.10", reason="it needs a back end written in Python")
def test_only_the_planted_mistake_mixes_devices(own_task):
    command = [sys.executable, "-m", "tests.devices.everything", own_task]
    root = Path(__file__).parent.parent.parent
    finished = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[-3000:]
    failures = json.loads(finished.stdout)
    assert "on the same device" in failures.pop("planted")
    assert failures == {}
