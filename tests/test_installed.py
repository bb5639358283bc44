"""The main job on the real models, from a wheel, in a folder with the user's own modules."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_semdiff_on_cifar10_from_a_wheel(tmp_path, cache):
    source, site, project = tmp_path / "source", tmp_path / "site", tmp_path / "project"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True)
    project.mkdir()
    for name in ("attacks", "defenses", "metrics"):
        (project / f"{name}.py").write_text(
            "raise SystemExit('the module of the user was imported')"
        )

    command = "run --attack semdiff --defense jpeg -n 4 --format json"
    finished = subprocess.run(
        [sys.executable, "-v", "-m", "bench", *command.split()],
        cwd=project,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr[-3000:]
    assert str(site / "bench" / "attacks" / "semdiff") in finished.stderr
    assert str(ROOT / "bench") not in finished.stderr
    assert not list(cache.glob("v1/prepared/*")), "the shipped attributes were not found"

    rows = json.loads(finished.stdout)["rows"]
    figures = {(row["attack"], row["defense"]): row["metrics"] for row in rows}
    assert [row["n"] for row in rows] == [4] * 4
    assert figures["clean", "none"]["accuracy"]["value"] >= 0.75
    assert figures["semdiff", "none"]["asr"]["value"] >= 0.5
    assert figures["semdiff", "none"]["valid_asr"]["value"] >= 0.25


def test_shipped_weights_fit_their_budget():
    assert sum(file.stat().st_size for file in ROOT.glob("bench/**/*.safetensors")) <= 60 * 2**20
