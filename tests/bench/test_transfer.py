"""The surrogate × target matrix, in runs and on boards."""

import json
import re
import shutil

import pytest
import torch

import bench
from bench.records import mean_share
from tests import outside, tiny
from tests.boards.test_tables import rows

ATTACK = "fgsm:eps=0.3"
BOARD = f"""
task = "../task/album.toml:path=../photos"
n = 12
victims = ["first", "first+second"]
transfer = ["second", "third"]
transfer_under = ["none", "jpeg"]
attacks = ["{ATTACK}", "pgd:eps=0.01"]
defenses = ["jpeg"]
metrics = ["l2", "brisque:weights=../empty"]
ranked_by = "black-box"
"""


def linear(name):
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * tiny.SIZE**2, 3))
    return tiny.randomised(network, name)


def test_an_ensemble_is_attacked_through_the_mean_of_its_logits(run):
    one, two, mean = linear("one"), linear("two"), linear("mean")
    mean.load_state_dict({k: (v + two.state_dict()[k]) / 2 for k, v in one.state_dict().items()})
    table = run(ATTACK, victim=bench.Ensemble(one, two))
    assert (table.images(ATTACK) == run(ATTACK, victim=mean).images(ATTACK)).mean() > 0.999
    with pytest.raises(bench.BenchError, match="two or more different"):
        run(ATTACK, victim="first+first")


def test_a_plus_in_a_path_makes_no_ensemble(run, tmp_path):
    (folder := tmp_path / "a+b").mkdir()
    (folder / "nets.py").write_text(outside.JUDGE)
    assert run(victim=f"{folder}/nets.py:judge").victim.item() == f"{folder}/nets.py:judge"


def test_the_black_box_mean_leaves_out_every_target_that_the_attack_was_given(run, own_task):
    resized = 'victims.larger = { folder = "first", size = 40, head = "first.safetensors" }'
    own_task.write_text(own_task.read_text().replace("judges.judge", f"{resized}\njudges.judge"))
    live = [bench.Keyed(linear(name), name) for name in ("one", "two")]
    surrogates = ["first", bench.Ensemble("second", live[0])]
    table = run(
        ATTACK, "jpeg", (), surrogates, task=own_task, n=12, transfer=True, transfer_to=live
    )

    white_box = table[table.white_box].groupby("made_against").victim.apply(set).to_dict()
    assert white_box == {
        "first": {"first", "larger"},
        "second+one": {"second+one", "second", "one"},
    }
    means = table.transfer.set_index(["made_against", "defense"])
    assert len(means) == 4
    for (surrogate, defense), mean in means.iterrows():
        own = table.cases.query(f"made_against == {surrogate!r} and defense == {defense!r}")
        unseen = own[~own.victim.isin(white_box[surrogate])]
        expected = mean_share(unseen.groupby("case").success.sum().tolist(), 3)
        assert mean.asr == pytest.approx(unseen.success.mean())
        assert (mean.asr_low, mean.asr_high) == (expected.low, expected.high)


def test_a_run_prints_the_matrix_with_its_white_box_cells_marked(cli, task_file):
    command = ("run", "--task", task_file, "--attack", ATTACK, "--victim", "all", "--transfer")
    text = cli(*command).stdout
    assert re.search(r"attack +surrogate +n +first +second +black-box mean", text)
    cell = r"[\d.]+%(†?) \[.*?\] +"
    marks = re.findall(rf"{ATTACK} +(\w+) +4 +{cell}{cell}", text)
    assert marks[:2] == [("first", "†", ""), ("second", "", "†")]
    means = json.loads(cli(*command, "--format=json").stdout)["transfer"]
    assert [mean["targets"] for mean in means] == [["second"], ["first"]]


def test_a_board_ranks_by_transfer_and_holds_none_of_the_photographs(
    cli, own_task, tmp_path, cache
):
    album, board = own_task.with_name("album.toml"), tmp_path / "board"
    more = 'victims.second = { folder = "second", size = 32, head = "second.safetensors" }\n'
    album.write_text(album.read_text() + more + 'victims.third = { folder = "robust", size = 32 }')
    tiny.save_photos(tmp_path / "photos", 12)
    (tmp_path / "empty").mkdir()
    board.mkdir()
    (board / "board.toml").write_text(BOARD)
    result = cli("leaderboard", board, "--run", "--precision=float32")
    assert result.exit_code == 0, result.stderr

    matrix = {(r["Defense"], r["Surrogate"], r["Attack"]): r for r in rows(board, "transfer-valid")}
    alone, joined = (matrix["none", name, ATTACK] for name in ("first", "first+second"))
    both = (float(alone["second"]) + float(alone["third"])) / 2
    assert float(alone["Black-box mean"]) == pytest.approx(both, abs=1e-5)
    assert (joined["second mark"], joined["Black-box mean"]) == ("white-box", joined["third"])
    assert matrix["jpeg", "first", ATTACK]["third n"] == "12"
    scores = {(row["Victim"], row["Attack"]): row["Score"] for row in rows(board, "ranking")}
    assert scores["first", ATTACK] == alone["Black-box mean"]
    assert rows(board, "quality")[0]["first: brisque:weights=../empty mark"] == "not run"
    assert "Running" not in cli("leaderboard", board, "--run", "--precision=float32").stderr

    assert not list(board.rglob("*.png"))
    assert cli("report", board).exit_code == 0
    assert "data:image/png" in (board / "report/index.html").read_text()
    shutil.rmtree(cache)
    assert "The cache holds only 0" in cli("report", board).stderr
    assert "data:image/png" not in (board / "report/index.html").read_text()
