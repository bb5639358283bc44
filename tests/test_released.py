"""What users stored with 0.2.0 is still found."""

import re
from pathlib import Path

from bench.pipeline.keys import images_key
from bench.pipeline.planner import Planner
from bench.pipeline.training import stored_weights
from bench.store.store import Store
from bench.tasks.load import load_task

CHANGELOG = Path(__file__).parent.parent / "CHANGELOG.md"
# The folders under `images` in a cache that commit 9a446fe filled.
RELEASED_KEYS = {
    "advdiff": "596ea86531df15d75de70ed73ba2c18b",
    "clean": "6d321e041e55801464d9dfa91124fa38",
    "pgd": "37fd712490c9a6bba027f98ada783507",
    "semdiff": "692402107b4074bda42ab62dbf174ae6",
    "ugan": "f45e7cf3f1e9f00fee47b13df5ed018f",
    "ugan:steps=0": "d5977f7c7a141cc31b6d083589176cd9",
}


def test_the_changelogs_task_has_the_keys_of_0_2_0(tmp_path):
    (tmp_path / "old.toml").write_text(
        re.search(r"```toml\n(.*?)```", CHANGELOG.read_text(), re.S)[1]
    )
    planner = Planner(load_task(tmp_path / "old.toml"), Store())
    (victim,), cases, catalog = planner.victims(), planner.cases(0), planner.catalog
    srnet = [planner.defended(victim, *catalog.chains(["srnet"]))]
    jobs = [planner.job(catalog.choose("attack", a), cases, victim, srnet) for a in RELEASED_KEYS]
    trainings = planner.plan(jobs, []).trainings
    trained = stored_weights(trainings, Store(), "auto")
    assert trained.keys() == {*trainings}
    assert [images_key(job.images, trained, "auto") for job in jobs] == [*RELEASED_KEYS.values()]
