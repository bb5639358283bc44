"""`--run` and `--merge`, on the tiny task."""

import json
import re
import shutil
from pathlib import Path

import pytest

from bench.boards.board import load_board
from bench.boards.protocol import attack_protocol
from bench.boards.standings import Standings
from bench.boards.update import board_planner, plan_board
from bench.pipeline.machine import Machine
from bench.store.store import Store
from tests.boards.test_tables import rows

ROOT = Path(__file__).parent.parent.parent
BOARD = """
task = "../task/task.toml"
n = 4
victims = ["first"]
transfer = ["second"]
attacks = ["fgsm"]
defenses = ["jpeg"]
metrics = ["l2", "cost"]
"""


@pytest.fixture
def board(own_task, tmp_path):
    (tmp_path / "board").mkdir()
    (tmp_path / "board/board.toml").write_text(BOARD)
    return tmp_path / "board"


@pytest.fixture
def update(cli):
    """Runs a board, and gives the entrants that were computed."""

    def update(board, *arguments):
        result = cli("leaderboard", board, "--run", "--precision=float32", *arguments)
        assert result.exit_code == 0, result.stderr
        return re.findall(r"^Running (.*?) against first(.*?): ", result.stderr, re.M)

    return lambda *arguments: ["".join(found) for found in update(*arguments)]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_board_holds_the_figures_of_a_run(board, update, run):
    edit(board / "board.toml", '["fgsm"]', '["pgd:eps=0.3", "ugan"]')
    edit(board / "board.toml", "n = 4", 'n = 4\nadaptive."pgd:eps=0.3" = "jpeg"')
    assert "ugan:steps=0" in update(board)
    table = run(["pgd:eps=0.3", "ugan"], "jpeg", "l2", adaptive=True, transfer=True)
    assert not table[~table.adaptive].generated.any()
    # The run adapts both attacks, and the board only one.
    edit(board / "board.toml", "n = 4", 'n = 4\nadaptive.ugan = "jpeg"')
    assert update(board) == ["ugan behind jpeg"]
    figures = table.set_index(["attack", "victim", "defense", "adaptive"]).sort_index()
    *attacks, worst, _ = rows(board, "defenses")
    assert float(worst["jpeg"]) == figures.asr["worst-case", "first", "jpeg", True]
    for row in attacks:
        assert float(row["jpeg"]) == figures.asr[row["Attack"], "first", "jpeg", False]
    pgd = rows(board, "quality")[0]
    transferred = float(rows(board, "transfer")[0]["second"])
    assert transferred == figures.asr[pgd["Attack"], "second", "none", False]
    assert float(pgd["L2"]) == pytest.approx(figures.l2[pgd["Attack"]].iloc[0], rel=1e-5)
    assert (
        float(rows(board, "adaptive")[1]["jpeg"])
        == figures.asr[pgd["Attack"], "first", "jpeg", True]
    )


def test_only_what_is_new_is_run_even_with_no_cache(board, update, cache):
    assert update(board) == ["clean", "fgsm"]
    before = {file: file.read_bytes() for file in board.glob("results/*")}
    shutil.rmtree(cache)
    edit(board / "board.toml", '["fgsm"]', '["fgsm", "pgd"]')
    assert update(board) == ["pgd"]
    assert update(board) == []
    assert all(file.read_bytes() == data for file, data in before.items())


def test_a_relative_cache_is_relative_to_where_the_user_is(board, update, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    update(board, "--cache", "here")
    assert (tmp_path / "here/v1/images").is_dir()


def test_results_carry_their_provenance(board, update):
    update(board)
    result = json.loads((board / "results/fgsm@first.json").read_text())
    assert result["protocol"]["attack fgsm"]["version"] == 1
    assert len(result["protocol"]["victim first"]["head"]) == 32
    assert "float32" in result["made_with"]["hardware"][0]
    assert str(board.parent) not in json.dumps(result)


def test_a_changed_protocol_is_run_again(board, update, own_task):
    update(board)
    edit(own_task, "[attacks.ugan]", "[attacks.fgsm]\neps = 0.1\n[attacks.ugan]")
    assert update(board) == ["fgsm"]
    edit(own_task, "margin = 1.0", "margin = 1.5")
    assert update(board) == ["clean", "fgsm"]


def test_cells_that_a_board_stops_listing_are_kept(board, update):
    update(board)
    edit(board / "board.toml", '["jpeg"]', '["median"]')
    assert update(board) == ["clean", "fgsm"]
    edit(board / "board.toml", '["median"]', '["median", "jpeg"]')
    assert update(board) == []


def test_a_board_is_audited_again_when_its_judge_changes(board, update, cli, own_task):
    def audits():
        return "Auditing" in cli("leaderboard", board, "--run", "--precision=float32").stderr

    assert (audits(), audits()) == (True, False)
    assert "of the ruined ones" in (board / "tables/ranking.tex").read_text()
    edit(own_task, '"judge", size = 32', '"judge", size = 24')
    assert audits()


def test_a_board_ranks_only_the_attacks_that_follow_its_effort(board, update):
    edit(board / "board.toml", '["fgsm"]', '["pgd", "torchattacks:name=BIM"]')
    update(board)
    assert all(row["Rank"] for row in rows(board, "ranking")[:2])
    edit(board / "board.toml", "n = 4", 'n = 4\neffort = "margin"')
    assert "pgd" in update(board)
    assert [row["Rank"] for row in rows(board, "ranking")] == ["1", "", ""]
    assert "BIM is unranked: it was not seen to stop" in (board / "tables/README.md").read_text()


def test_a_sweep_gives_a_table_and_a_plot(board, update, cli):
    sweep = '[[sweeps]]\nattack = "fgsm"\nparameter = "eps"\nvalues = [0.2, 0, 0.05]'
    (board / "board.toml").write_text(BOARD + sweep)
    update(board)
    distances = {row["eps"]: float(row["L2"]) for row in rows(board, "sweep-1")}
    assert 0 == distances["0"] < distances["0.05"] < distances["0.2"]
    cli("report", board)
    assert (board / "report/sweep-1.pdf").read_bytes().startswith(b"%PDF")


def test_a_crash_writes_no_result_and_spares_the_others(board, cli):
    (board / "bad.py").write_text(
        "import bench\nclass Bad(bench.Attack):\n    def generate(self, cases, context): 1 / 0"
    )
    edit(board / "board.toml", '["fgsm"]', '["bad.py:Bad", "fgsm"]')
    result = cli("leaderboard", board, "--run")
    assert (result.exit_code, "case 3: ZeroDivisionError" in result.stderr) == (1, True)
    assert {file.stem for file in board.glob("results/*.json")} == {"clean@first", "fgsm@first"}


@pytest.mark.parametrize("margin", [1.0, 3.0])
def test_results_from_elsewhere_merge_unless_the_protocol_differs(
    board, update, cli, tmp_path, margin
):
    update(board)
    edit(board / "board.toml", '["fgsm"]', '["fgsm", "pgd"]')
    there = shutil.copytree(board, tmp_path / "elsewhere/board")
    edit(
        shutil.copytree(tmp_path / "task", there.parent / "task") / "task.toml",
        "margin = 1.0",
        f"margin = {margin}",
    )
    update(there, "--cache", tmp_path / "other-cache")

    result = cli("leaderboard", board, "--merge", there)
    if margin == 1.0:
        assert rows(board, "ranking") == rows(there, "ranking")
        assert cli("report", board).exit_code == 0
    else:
        assert (result.exit_code, "'margin'" in result.stderr) == (2, True)
        assert not list(board.glob("results/pgd*"))


@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("leaderboards/*/board.toml")), ids=lambda f: f.parent.name
)
def test_the_committed_results_are_those_of_todays_code_and_weights(file, monkeypatch):
    def refuse(training, *_):
        raise AssertionError(f"{training.plugin.label} is no longer shipped. Run `bench train`.")

    monkeypatch.setattr("bench.pipeline.training.train", refuse)
    board = load_board(file)
    assert Standings.of(board).audit
    planner = board_planner(board, Store())
    if planner.task.samples:
        _, due = plan_board(board, planner, Machine())
        assert [(str(entrant), each.why) for entrant, each in due.items()] == []
        return
    # The data set is not here, so the attacks and judges are compared without the cases.
    results = Standings.of(board).results
    assert results.keys() >= board.grid.keys()
    for entrant, result in results.items():
        attack = planner.catalog.choose("attack", entrant.attack)
        today = attack_protocol(planner.step(attack, *planner.victims([entrant.victim])))
        today["judges"] = list(map(planner.identity, planner.task.judges.values()))
        assert today.items() <= result.protocol.items()
