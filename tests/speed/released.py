"""The headline command and the five-attack table, beside release 0.2.0 from the git history."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.speed.comparison import Comparison
from tests.speed.processes import bench_rows

RELEASE = "9a446fe"
ATTACKS = ["semdiff", "advdiff", "advdiffuser", "ugan", "diffusion-attack"]


@contextmanager
def installed_release():
    """A folder from which Python imports the release in place of this checkout."""
    with tempfile.TemporaryDirectory() as name:
        archive, folder = Path(name) / "release.tar", Path(name) / "release"
        subprocess.run(["git", "archive", "--prefix=old/", "-o", archive, RELEASE], check=True)
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
        subprocess.run([*pip, "--target", folder, archive], check=True, capture_output=True)
        yield folder


def headline(release, precisions):
    for precision in precisions:
        command = ("--attack=semdiff", "--defense=jpeg", f"--precision={precision}")
        (old, _), (new, _) = bench_rows(*command, folder=release), bench_rows(*command)
        yield Comparison("The headline command", RELEASE, precision, old.seconds, new.seconds, 1.5)


def table(release, n):
    """Today's judge decides on both sides which successes are valid."""
    command = (*(f"--attack={attack}" for attack in ATTACKS), f"-n{n}")
    with tempfile.TemporaryDirectory() as cache:
        bench_rows(*command, folder=release, cache=cache)
        _, old = bench_rows(*command, "--task=cifar10-0.2", "--no-fidelity", cache=cache)
    assert not any(row["generated"] for row in old)
    _, new = bench_rows(*command, "--no-fidelity")
    costs = (total(rows, "cost") / total(rows, "valid_asr") for rows in (old, new))
    work, precision = "The five-attack table", new[0]["time"][0]["precision"]
    return Comparison(work, RELEASE, precision, *costs, 2, "For each valid success.", "GFLOPs")


def total(rows, metric):
    return sum(row["metrics"][metric]["value"] for row in rows if row["attack"] in ATTACKS)
