"""`--device cuda:0,cuda:1`: one worker process for each device."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import compute
from ..errors import BenchError
from ..pipeline.machine import Machine
from ..pipeline.resources import Resources
from ..pipeline.results import Tally
from ..progress import notify
from .stages import run_stage, total


def devices_of(text: str) -> list[str]:
    if text != "all":
        return [device.strip() for device in text.split(",")]
    return compute.load.gpus() or ["auto"]


def attack_on(devices: list[str], request: Resources) -> Tally:
    """Runs the attacks in workers. The caller's scoring generates whatever a dead one left."""
    for device in devices:
        Machine(device).hardware()
    threads = {"OMP_NUM_THREADS": str(max((os.cpu_count() or 1) // len(devices), 1))}
    with TemporaryDirectory() as folder, ExitStack() as running:
        reports = [Path(folder) / str(shard) for shard in range(len(devices))]
        workers = []
        for shard, (device, report) in enumerate(zip(devices, reports, strict=True)):
            own = request.for_workers(device)
            # -P keeps a user's own modules in the working folder from displacing libraries.
            command = [sys.executable, "-P", "-m", __name__, own, shard, len(devices), report]
            worker = subprocess.Popen(list(map(str, command)), env=threads | os.environ)
            workers.append(running.enter_context(worker))
            running.callback(worker.terminate)
        for device, worker in zip(devices, workers, strict=True):
            if worker.wait():
                notify(f"The worker on {device} stopped early. Its finished cases are kept.")
        return total(json.loads(report.read_text()) for report in reports if report.exists())


if __name__ == "__main__":
    request_json, shard, shards, report = sys.argv[1:]
    try:
        with redirect_stdout(sys.stderr):
            tally = run_stage("attack", request_json, int(shard), int(shards))
    except (BenchError, KeyboardInterrupt) as error:
        sys.exit(str(error) or 130)
    Path(report).write_text(json.dumps(tally))
