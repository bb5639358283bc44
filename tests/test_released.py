"""What users stored with 0.2.0 is still found."""

import shutil

import pytest

from bench.pipeline.keys import images_key
from bench.pipeline.planner import Planner
from bench.pipeline.training import stored_weights
from bench.store.store import Store
from bench.tasks.load import load_task
from tests import outside

# The folders under `images` in a cache that commit 9a446fe filled.
RELEASED_KEYS = {
    "advdiff": "596ea86531df15d75de70ed73ba2c18b",
    "clean": "6d321e041e55801464d9dfa91124fa38",
    "pgd": "37fd712490c9a6bba027f98ada783507",
    "semdiff": "692402107b4074bda42ab62dbf174ae6",
    "ugan": "f45e7cf3f1e9f00fee47b13df5ed018f",
    "ugan:steps=0": "d5977f7c7a141cc31b6d083589176cd9",
}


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
