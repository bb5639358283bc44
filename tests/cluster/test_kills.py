import os
import subprocess
import sys
from pathlib import Path


def test_fifty_kills_lose_no_finished_case_and_leave_nothing_half_written(task_file, tmp_path):
    finished = subprocess.run(
        [sys.executable, "-m", "tests.cluster.killing", task_file, tmp_path],
        cwd=Path(__file__).parent.parent.parent,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert finished.stdout == "50 kills\n", finished.stderr[-2000:]
