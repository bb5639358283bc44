"""The Python functions give what the commands print."""

import io
import pickle
import re
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.pipeline.machine import Machine
from tests import tiny
from tests.boards.synthetic import save_board


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_a_filtered_or_pickled_table_keeps_its_cases(run, task_file, tmp_path):
    tiny.save_photos(tmp_path / "photos", 3)
    table = run("fgsm", "jpeg", task=f"{task_file}:path={tmp_path / 'photos'}", n=3)
    chosen = pickle.loads(pickle.dumps(table.query("attack == 'fgsm' and defense == 'jpeg'")))
    for cases in (chosen.cases, chosen.set_index("attack")[["defense", "asr"]].cases):
        assert [Path(file).name for file in cases.file] == ["0.png", "1.png", "2.png"]
        assert list(cases.source_name) == ["red", "green", "blue"]
        assert list(cases.target_name) == ["green", "blue", "red"]
        assert cases.success.mean() == chosen.asr.item()
    assert len(table.cases) == 12
    assert len(table[table.made_against.isna()].cases) == 6
    assert (chosen.images("fgsm") == table.images("fgsm")).all()
    with pytest.raises(bench.BenchError, match="mixes several"):
        _ = pd.concat([table, run(n=1)]).cases


def test_score_and_audit_equal_their_commands(cli, task_file, tmp_path):
    for seed, name in enumerate("ab"):
        tiny.save_photos(tmp_path / name, 3, seed)
    command = ("score", tmp_path / "a", "--reference", tmp_path / "b", "--metric=l2")
    scored = bench.score(tmp_path / "a", str(tmp_path / "b"), "l2")
    pd.testing.assert_frame_equal(scored, printed(cli(*command, "--format=csv")))
    audited = bench.audit(task_file, n=3)
    expected = printed(cli("audit", "--task", task_file, "-n", 3, "--format=csv"))
    pd.testing.assert_frame_equal(audited, expected)


def test_a_board_gives_its_tables_and_plots(cli, tmp_path):
    folder = save_board(tmp_path / "b", {"=strong": 0.9, "weak": 0.1}, ["jpeg"])
    board = bench.leaderboard(folder)
    tables = board.tables()
    assert not (folder / "tables").exists()
    assert tables["defenses"].set_index("Attack").jpeg["=strong"] == 0.45
    cli("leaderboard", folder)
    for name, table in tables.items():
        assert list(table) == list(pd.read_csv(folder / f"tables/{name}.csv"))
    assert board.plots()["defenses"].axes[0].images[0].get_array()[0].tolist() == [0.9, 0.45]
    assert board.report().exists()
    assert board.rating_page(tmp_path / "rate.html", ["weak"]) == 2


def test_every_exported_name_is_documented():
    page = (Path(__file__).parent.parent.parent / "docs/python.md").read_text()
    assert set(bench.__all__) - set(re.findall(r"`(?:bench\.)?(\w+)", page)) == set()


def test_checking_fetching_and_listing_say_what_their_commands_say(cli, own_task):
    checked = bench.check("jpeg", own_task)
    assert not checked.problem.any()
    assert cli("check", "jpeg", "--task", own_task).stdout.count("  ok  ") == len(checked) > 1
    own_task.with_name("gan.safetensors").unlink()
    fetched = bench.fetch(own_task).set_index("name").problem
    assert list(fetched[fetched != ""].index) == ["gan"]
    assert fetched["gan"] in cli("fetch", own_task).stdout
    listed = bench.installed(own_task).set_index(["section", "name"])
    assert "quality" in listed.parameters["defenses", "jpeg"]
    assert list(listed.loc["victims"].index) == ["first", "second"]


def test_a_trainer_ships_what_a_run_then_finds(run, own_task):
    trainer = bench.Trainer(own_task, precision="float32")
    (file,) = trainer.attack("semdiff")
    assert file.parent == own_task.with_name("artifacts")
    with pytest.raises(bench.BenchError, match="exists already"):
        trainer.classifier("first", str(own_task.with_name("data.parquet")))
    with pytest.raises(bench.BenchError, match="steps=0"):
        trainer.gan("data.parquet", steps=0)
    bench.Cache().prune(older_than=0)
    run("semdiff", task=own_task, n=1)
    assert "prepared" not in {*bench.Cache().show().query("entries > 0").kind}


def test_a_dry_run_and_the_cache_agree_on_what_is_stored(run):
    run("fgsm", n=2)
    forecast = run("fgsm", n=3, dry_run=True)
    assert forecast[forecast.step.str.contains("fgsm")][["cached", "missing"]].values.tolist() == [
        [2, 1]
    ]
    cache = bench.Cache()
    (folder,) = cache.show().query("kind == 'images' and label.str.contains('fgsm')").folder
    (damaged := next(folder.glob("0*"))).write_bytes(b"cut short")
    assert cache.verify() == [damaged]
    assert cache.prune() == {damaged: "damaged"}
    assert cache.verify() == []


def test_a_run_without_fidelity_loads_no_encoder(run, monkeypatch):
    monkeypatch.delattr(Machine, "encoder")
    table = run("fgsm", fidelity=False)
    assert {"asr", "cost"} <= {*table}
    assert not {"fid", "kid"} & {*table}
