"""How the harness's own work grows. Tiny networks keep everything else out of the way."""

import tempfile
from pathlib import Path

from tests.speed.processes import timed

ATTACKS = [f"--attack=fgsm:eps={levels}/255" for levels in range(1, 9)]
DEFENSES = [
    "jpeg",
    "median",
    "bit-depth",
    "non-local-means",
    "feature-squeezing",
    "adversarial-training",
]

# In a process of its own, because a child's peak memory starts at its parent's.
INPUTS = """
import pathlib, sys
from tests import tiny
from tests.boards.synthetic import save_board

folder = pathlib.Path(sys.argv[1])
tiny.save_task(folder / "task")
rates, defenses = {f"attack-{i}": i / 50 for i in range(50)}, [f"d{i}" for i in range(10)]
save_board(folder / "board", rates, defenses, n=1000, gallery=24)
"""


def show(name, run):
    print(f"{name:58}{run.seconds:7.2f} s{run.gigabytes:6.2f} GB", flush=True)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "task").mkdir()
    timed("-c", INPUTS, folder)
    run = ("-m", "bench", "run", "--task", folder / "task/task.toml")
    for n in (1, 500, 5000):
        show(
            f"advdiff and jpeg, {n} cases, empty cache",
            timed(*run, "--attack=advdiff", "--defense=jpeg", f"-n{n}"),
        )

    table = (*run, *ATTACKS, *(f"--defense={defense}" for defense in DEFENSES), "-n1000")
    timed(*table, cache=folder / "cache")
    show("1,000 cases × 8 attacks × 6 defenses, cached", timed(*table, cache=folder / "cache"))

    board = folder / "board"
    for command in ("leaderboard", "report"):
        show(
            f"{command}, 50 attacks × 10 defenses × 1,000 cases",
            timed("-m", "bench", command, board),
        )
    show(
        "leaderboard --check, the committed boards", timed("-m", "bench", "leaderboard", "--check")
    )
    show("report, cifar10", timed("-m", "bench", "report", "--out", folder / "report"))
    show("rate, cifar10", timed("-m", "bench", "rate", "--out", folder / "rate.html"))
    show("--help", timed("-m", "bench", "--help"))
