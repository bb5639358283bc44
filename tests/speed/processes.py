"""Times a fresh Python process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass
class Timed:
    seconds: float
    gigabytes: float
    output: str


def timed(*arguments, cache=None, folder=None):
    """With an empty cache, unless one is given. Python looks for modules in `folder` first."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {"BENCH_CACHE": str(cache or empty)},
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        errors.seek(0)
        assert status == 0, errors.read()[-3000:]
    return Timed(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output)


def bench_rows(*arguments, **options):
    """A timed `bench run`, and the rows of its table."""
    run = timed("-m", "bench", "run", "--format=json", *arguments, **options)
    return run, json.loads(run.output)["rows"]
