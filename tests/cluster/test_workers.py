"""Several workers over one cache: as local processes, and as jobs of a real one-node Slurm."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.cluster.slurm import sbatch_options
from tests.bench.test_processes import wait_for

SCRIPT = Path(__file__).parent.parent.parent / "scripts" / "local-slurm.sh"

# It logs its training and each case. It stalls once before the case that $STALL names.
ATTACK = """
    import os, pathlib, time
    import torch
    import bench

    HERE = pathlib.Path(__file__).parent

    def log(name, *words):
        with (HERE / name).open("a") as file:
            print(*words, file=file)

    class Training(bench.Preparation):
        def build(self, context):
            log("trained", os.getpid())
            time.sleep(1)
            return {"factor": torch.tensor(0.5)}

    class Logging(bench.Attack):
        def preparation(self):
            return Training()

        def generate(self, cases, context):
            for case, image in zip(cases.index, cases.clean):
                if str(case) in os.environ.get("STALL", "").split():
                    if not (HERE / f"stalled-{case}").exists():
                        log(f"stalled-{case}", os.getpid())
                        time.sleep(200)
                log("log", case, os.getpid())
                yield bench.Output(case, image * context.prepared["factor"])
"""


@pytest.fixture
def logged(shell):
    """Each case's process, after checking that none was generated twice or trained for twice."""
    shell.install({"logging": "outside:Logging"}, outside=ATTACK)

    def logged():
        lines = [tuple(map(int, line.split())) for line in (shell.folder / "log").open()]
        assert len(dict(lines)) == len(lines)
        assert len((shell.folder / "trained").read_text().split()) == 1
        return dict(sorted(lines))

    return logged


@pytest.fixture
def slurm(shell, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("slurm")
    monkeypatch.chdir(folder)
    subprocess.run([SCRIPT, "start", folder], check=True)
    shell.environment["SLURM_CONF"] = str(folder / "slurm.conf")
    yield
    subprocess.run([SCRIPT, "stop", folder], check=True)


def stalled(shell, process, case):
    file = shell.folder / f"stalled-{case}"
    wait_for(lambda: file.exists() and file.read_text(), process)
    return int(file.read_text())


def test_two_devices_share_the_cases_and_survive_the_loss_of_one(shell, logged):
    process = shell.start("--attack=logging", "-n8", "--device=cpu,cpu", STALL="5")
    os.kill(victim := stalled(shell, process, 5), signal.SIGKILL)
    row = shell.rows(process)["logging", "none"]
    assert "stopped early" in shell.errors
    by = logged()
    assert list(by.values()) == [by[0], victim, by[0], victim, *[by[0], process.pid] * 2]
    assert (row["n"], row["errors"]) == (8, [])


@pytest.mark.programs
def test_slurm_runs_each_case_once_through_a_kill_and_a_requeue(shell, logged, slurm, tmp_path):
    shell.environment["STALL"] = "4 5"

    def submit(n, workers):
        options = ("--slurm", "--device=cpu", "--sbatch=time=10", f"--workers={workers}")
        options += ("--sbatch=mem=none", "--sbatch=requeue")
        return shell.start("--attack=logging", f"-n{n}", *options)

    assert "hold at most 20" in submit(8, 21).communicate()[1]
    process = submit(8, 2)
    os.kill(killed := stalled(shell, process, 5), signal.SIGKILL)
    # This is the signal that Slurm sends before a job's time is up.
    os.kill(requeued := stalled(shell, process, 4), signal.SIGUSR2)
    assert shell.rows(process)["logging", "none"]["n"] == 8
    assert "the last job took over the rest" in shell.errors
    by = logged()
    assert list(by.values()) == [requeued, killed] * 2 + [by[4], by[5]] * 2
    assert len({*by.values(), process.pid}) == 5

    resumed = shell.rows(submit(14, 3))["logging", "none"]
    assert (resumed["generated"], list(logged())) == (6, list(range(14)))
    assert len({logged()[case] for case in range(8, 14)}) == 3
    shell.rows(submit(14, 3))
    assert "Submitted" not in shell.errors
    alone = shell.rows(shell.start("--attack=logging", "-n14", "--cache", tmp_path / "alone"))
    for metric in ("asr", "valid_asr", "kid"):
        expected = alone["logging", "none"]["metrics"][metric]
        assert resumed["metrics"][metric] == pytest.approx(expected, rel=1e-3)


def run_board(shell, task_file, *options):
    (board := shell.folder / "board").mkdir(exist_ok=True)
    settings = (
        f"task = '{task_file}'\nn = 4\nvictims = 'first'\nattacks = 'logging'\nmetrics = 'cost'"
    )
    (board / "board.toml").write_text(settings)
    command = [sys.executable, "-m", "bench", "leaderboard", board, "--run", *options]
    finished = subprocess.run(command, env=shell.environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert "not run" not in (board / "tables/ranking.csv").read_text()
    return finished.stderr


def test_a_board_is_shared_among_devices(shell, logged, task_file):
    run_board(shell, task_file, "--device=cpu,cpu")
    first, second, *rest = logged().values()
    assert (first != second, rest) == (True, [first, second])


@pytest.mark.programs
def test_a_board_is_shared_among_slurm_jobs(shell, logged, slurm, task_file):
    options = ("--slurm", "--device=cpu", "--workers=2")
    assert "Submitted" in run_board(shell, task_file, *options)
    assert (list(logged()), len({*logged().values()})) == ([0, 1, 2, 3], 2)
    assert "Submitted" not in run_board(shell, task_file, *options)


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        ({"mem": "none", "exclusive": True}, {"mem": None, "exclusive": True}),
        ({"mem-per-cpu": "4G"}, {"mem": None, "mem-per-cpu": "4G"}),
        ({"gpus": "a100:1", "time": False}, {"gres": None, "gpus": "a100:1", "time": None}),
        ({"export": "none"}, {"export": "none"}),
    ],
)
def test_a_default_of_sbatch_can_be_dropped(given, changes):
    usual = {"time": "4:00:00", "cpus-per-task": "4", "mem": "32G", "gres": "gpu:1"}
    options = sbatch_options(SimpleNamespace(sbatch=given, device="auto"))
    assert options == {name: value for name, value in (usual | changes).items() if value}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--workers=2"], "go with --slurm"),
        (["--slurm", "--sbatch=time=1\nrm"], "sbatch.time"),
        (["--slurm", "--device=cuda:1"], "Slurm gives each worker its device"),
        (["--device=cpu,gpu7"], "no device 'gpu7'"),
    ],
)
def test_mistakes_are_named(cli, task_file, arguments, message):
    assert message in cli("run", "--task", task_file, *arguments).stderr
