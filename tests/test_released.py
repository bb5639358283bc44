"""What users stored with 0.2.0 is still found."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.boards.board import load_board
from bench.boards.standings import Standings
from bench.keys import bytes_digest
from bench.pipeline.keys import images_key
from bench.pipeline.machine import CACHE_ONLY
from bench.pipeline.planner import Planner
from bench.pipeline.training import stored_weights
from bench.store.store import Store
from bench.tasks.load import load_task
from tests import outside
from tests.models.stand_ins import save_toml

# The folders under `images` in a cache that commit 9a446fe filled.
RELEASED_KEYS = {
    "advdiff": "596ea86531df15d75de70ed73ba2c18b",
    "clean": "6d321e041e55801464d9dfa91124fa38",
    "pgd": "37fd712490c9a6bba027f98ada783507",
    "semdiff": "692402107b4074bda42ab62dbf174ae6",
    "ugan": "f45e7cf3f1e9f00fee47b13df5ed018f",
    "ugan:steps=0": "d5977f7c7a141cc31b6d083589176cd9",
}


@pytest.fixture
def stored(tmp_path):
    """The folders `board` and `cache`, as commit 9a446fe wrote them with the real models.

    It ran `bench leaderboard --run`, and then imported two raters' answers, which a script made.
    """
    shutil.unpack_archive(Path(__file__).with_name("written-by-0.2.0.zip"), tmp_path / "stored")
    return tmp_path / "stored"


def test_a_board_and_its_ratings_give_the_figures_that_they_gave(stored, cli):
    board = stored / "board"
    before = {
        file.name: pd.read_csv(file, index_col="Attack") for file in board.glob("tables/[dhq]*.csv")
    }
    kept = {file: file.read_bytes() for file in board.glob("r*/*")}
    assert (len(before), len(kept)) == (4, 8)
    for command in ("leaderboard", "report", "rate"):
        assert cli(command, board).exit_code == 0
    for name, old in before.items():
        new = pd.read_csv(board / "tables" / name, index_col="Attack")
        pd.testing.assert_frame_equal(new.loc[old.index, old.columns], old)
    assert {file: file.read_bytes() for file in kept} == kept


def test_a_cache_serves_its_whole_run_with_nothing_computed(stored):
    screener = load_task("cifar10").screeners["dinov2-small"]
    settings = {"extends": "cifar10-0.2", "name": "cifar10", "trust_victims": True}
    settings["judges"] = {"dinov2": screener.model_dump(mode="json", exclude_none=True)}
    task = save_toml(stored / "old-judge.toml", settings)
    assert bench.Cache(stored / "cache").verify() == []
    table = bench.run(
        ["advdiff", "pgd"],
        "jpeg",
        "ssim",
        task=task,
        n=3,
        fidelity=False,
        device=CACHE_ONLY,
        cache=stored / "cache",
    )
    for result in Standings.of(load_board(stored / "board")).results.values():
        images = table.images(result.attack)
        assert [bytes_digest(image.tobytes()) for image in images] == result.pictures
    old = pd.read_csv(stored / "board/tables/defenses-valid.csv", index_col="Attack")
    for row in table.query("attack != 'worst-case'").itertuples():
        assert row.valid_asr == pytest.approx(old[row.defense][row.attack], abs=1e-5)


def test_the_old_task_has_the_keys_of_0_2_0():
    planner = Planner(load_task("cifar10-0.2"), Store())
    (victim,), cases, catalog = planner.victims(), planner.cases(0), planner.catalog
    srnet = [planner.defended(victim, *catalog.chains(["srnet"]))]
    jobs = [planner.job(catalog.choose("attack", a), cases, victim, srnet) for a in RELEASED_KEYS]
    trainings = planner.plan(jobs, []).trainings
    trained = stored_weights(trainings, Store(), "auto")
    assert trained.keys() == {*trainings}
    assert [images_key(job.images, trained, "auto") for job in jobs] == [*RELEASED_KEYS.values()]


@pytest.mark.parametrize(
    ("factor", "generated"), [("0.5", 0), ("float(os.getenv('FACTOR', 0.5))", 4)]
)
def test_a_plugins_images_are_taken_over_unless_it_reads_something(
    tmp_path, task_file, monkeypatch, factor, generated
):
    for project in outside.project_in(tmp_path, task_file, monkeypatch):
        name = project.plugin("attack", f"return cases.clean * {factor}")
        with monkeypatch.context() as released:
            # 0.2.0 named each folder after its key alone, and kept no record of inputs.
            released.setattr(Store, "name_on_disk", lambda self, key: key)
            before = project.run(name).images(name)
        shutil.rmtree(Store().root / "index")
        table = project.run(name)
        assert table.generated.iloc[-1] == generated
        assert (table.images(name) == before).all()
