"""`--slurm`: a job that prepares, an array of shards that attack, and a job that scores."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import submitit

from ..errors import BenchError
from ..pipeline.resources import Resources
from ..pipeline.results import Tally
from ..progress import notify
from .stages import Stage, run_stage, total

LOGS = Path("bench-slurm")
_DEFAULTS = {"time": "4:00:00", "cpus-per-task": "4", "mem": "32G"}
_GPU = {"gres": "gpu:1"}
# Maps each default to the options that say the same in another way. Slurm refuses both at once.
_GIVES_WAY_TO = {
    "mem": {"mem-per-cpu", "mem-per-gpu"},
    "cpus-per-task": {"cpus-per-gpu"},
    "gres": {"gpus", "gpus-per-node", "gpus-per-task"},
}
# -P keeps a user's own modules in the working folder from displacing libraries.
_PYTHON = shlex.join([sys.executable, "-P"])
_MOST_REQUEUES = 100
_POLL_SECONDS = 2


class _Resumable(submitit.helpers.Checkpointable):
    """On a timeout or preemption it is queued again. The cache holds all of its state."""

    def __call__(self, stage: Stage, request_json: str, shard: int, shards: int) -> Tally | str:
        try:
            return run_stage(stage, request_json, shard, shards)
        except BenchError as error:
            if stage == "prepare":
                raise  # Slurm then drops the jobs that wait for this one.
            return str(error)


def run_on_slurm(request: Resources) -> Tally:
    """The three are submitted at once, so the run goes on if this process ends."""
    if not shutil.which("sbatch"):
        raise BenchError("--slurm needs `sbatch`, which is not here. Run it on a login node.")
    _check_array_size(request.shards)
    LOGS.mkdir(exist_ok=True)
    # Private to the user and outside the cache, because submitit passes its calls as pickles.
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=LOGS.absolute()))
    # A job that was given a GPU must fail, and not fall back, if it cannot use it.
    device = "cpu" if request.device == "cpu" else "cuda"
    text, shards = request.for_workers(device), request.shards
    ids: list[str] = []

    work = _Resumable()  # type: ignore[no-untyped-call]

    def submit(stage: Stage, count: int, dependency: str | None) -> list[Any]:
        executor = submitit.SlurmExecutor(folder, _MOST_REQUEUES, python=_PYTHON)
        waits = {"dependency": dependency, "kill-on-invalid-dep": "yes"} if dependency else {}
        options = sbatch_options(request) | waits
        executor.update_parameters(job_name=f"bench-{stage}", additional_parameters=options)
        calls = [(stage, text, shard, count) for shard in range(count)]
        try:
            jobs = list(executor.map_array(work, *zip(*calls, strict=True)))
        except submitit.core.utils.FailedJobError as error:
            if ids:
                subprocess.run(["scancel", *ids], check=False)
            raise BenchError(f"Slurm refused the job. Check --sbatch. {error}".strip()) from error
        ids.append(_id_of(jobs))
        return jobs

    prepare = submit("prepare", 1, None)
    attack = submit("attack", shards, f"afterok:{_id_of(prepare)}")
    score = submit("score", 1, f"afterok:{_id_of(prepare)},afterany:{_id_of(attack)}")
    notify(
        f"Submitted jobs {', '.join(ids)}, with logs in {folder}. They go on if you stop waiting: "
        f"`scancel {' '.join(ids)}` stops them."
    )
    _wait_for(ids)
    _outcome(prepare[0])
    tallies: list[Tally] = []
    for job in attack:
        try:
            tallies.append({key: (generated, {}) for key, (generated, _) in _outcome(job).items()})
        except BenchError as error:
            notify(f"{error}\nIts finished cases were kept, and the last job took over the rest.")
    return total([*tallies, _outcome(score[0])])


def sbatch_options(request: Resources) -> dict[str, str | bool]:
    """The user's options over the defaults. `none` or False leaves a default out."""
    given, defaults = request.sbatch, _DEFAULTS | (_GPU if request.device != "cpu" else {})
    options: dict[str, str | bool] = {
        name: value
        for name, value in defaults.items()
        if not given.keys() & _GIVES_WAY_TO.get(name, set())
    }
    dropped = {n for n, v in given.items() if v is False or (n in defaults and v == "none")}
    return {name: value for name, value in (options | given).items() if name not in dropped}


def _check_array_size(shards: int) -> None:
    if not shutil.which("scontrol"):
        return
    config = subprocess.run(
        ["scontrol", "show", "config"], capture_output=True, text=True, check=False
    )
    if (limit := re.search(r"MaxArraySize\s*= (\d+)", config.stdout)) and shards > int(limit[1]):
        raise BenchError(f"This cluster's job arrays hold at most {limit[1]}. Lower --workers.")


def _id_of(jobs: list[Any]) -> str:
    return str(jobs[0].job_id).partition("_")[0]


def _wait_for(ids: list[str]) -> None:
    """By squeue, since submitit's own waiting needs an accounting database."""
    pause = float(_POLL_SECONDS)
    while True:
        command = ["squeue", "--me", "--noheader", "--format=%F"]
        listed = subprocess.run(command, capture_output=True, text=True, check=False)
        if not listed.returncode and not {*listed.stdout.split()} & {*ids}:
            return
        time.sleep(pause)
        pause = min(1.05 * pause, 60)


def _outcome(job: Any) -> Tally:
    if not job.paths.result_pickle.exists():
        raise BenchError(f"Job {job.job_id} did not finish. See {job.paths.stderr}.")
    state, result = submitit.core.utils.pickle_load(job.paths.result_pickle)
    if state == "error" or isinstance(result, str):
        cause = str(result).strip().rpartition("BenchError: ")[2]
        raise BenchError(f"Job {job.job_id} failed: {cause}")
    tally: Tally = result
    return tally
