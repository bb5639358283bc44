"""A board's --check notices changed code and files, and passes over those that are not here."""

import json
import shutil
from pathlib import Path

import pytest

BOARD = """
task = "../task.toml"
n = 4
victims = ["own"]
attacks = ["../mine.py:Mine"]
metrics = ["cost"]
"""


@pytest.fixture
def board(project, cli, monkeypatch):
    """Runs the command on a board that is up to date, with an attack that reads a file."""
    for step in ("audit", "write_audit"):
        monkeypatch.setattr(f"bench.boards.update.{step}", lambda *_: None)
    project.plugin("attack", "return cases.clean * float(open('factor.txt').read())")
    project.write("factor.txt", "0.5")
    project.write("board/board.toml", BOARD)
    assert cli("leaderboard", "board", "--run").exit_code == 0
    return lambda *options: cli("leaderboard", "board", *options)


def append(file):
    with Path(file).open("a") as opened:
        opened.write("\n")


def test_check_fails_after_each_change_until_the_board_is_run(project, board):
    changes = {
        "factor.txt": lambda: project.write("factor.txt", "0.2"),
        "victim.safetensors": lambda: project.save_weights("other"),
        "the code of the attack ../mine.py:Mine": lambda: append("mine.py"),
        "the code of the judge judge": lambda: append("own_judge.py"),
    }
    for name, change in changes.items():
        change()
        checked = board("--check")
        assert (checked.exit_code, f"before {name} changed" in checked.stderr) == (1, True), name
        assert "Running ../mine.py:Mine" in board("--run").stderr
        assert board("--check").exit_code == 0
    assert "Running" not in board("--run").stderr


def test_check_passes_in_a_clone_and_over_what_it_lacks(project, board, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project.folder, tmp_path / "clone"))
    append(project.folder / "factor.txt")
    assert board("--check").exit_code == 0
    shutil.rmtree("pictures")
    for file in ("factor.txt", "victim.safetensors", "mine.py", "own_models.py", "task.toml"):
        Path(file).unlink()
        assert board("--check").exit_code == 0, file


def test_check_reads_results_that_note_no_code(board):
    for file in Path("board/results").glob("*.json"):
        result = json.loads(file.read_text())
        result["made_with"] = {key: result["made_with"][key] for key in ("hardware", "versions")}
        file.write_text(json.dumps(result))
    assert board("--check").exit_code == 0
    append("mine.py")
    assert board("--check").exit_code == 1
