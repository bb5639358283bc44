import pytest

from bench import BenchError
from bench.pipeline import cases, metrics, training
from bench.pipeline.plan import trainings_of
from bench.pipeline.planner import Planner
from bench.plugins.catalog import Catalog
from bench.store.store import Store
from bench.tasks.case import CALIBRATION
from bench.tasks.load import load_task


def test_the_cifar10_grid_is_quadratic():
    timesteps = load_task("cifar10").generator.timesteps
    assert timesteps == [8 * step**2 - 1 for step in range(10, 0, -1)]


def test_a_task_extends_another_with_paths_beside_its_own_file(tmp_path):
    file = tmp_path / "mine.toml"
    text = '\ufeffextends = "cifar10"\r\nvictims.own = { folder = "net", size = 32 }\r\n'
    file.write_bytes(f"{text}attacks.semdiff.passes = 99".encode())
    task, parent = load_task(str(file)), load_task("cifar10")
    assert (task.name, list(task.victims)) == ("mine", ["own", "resnet50", "vit"])
    assert task.victims["own"].folder == tmp_path / "net"
    assert task.judges == parent.judges
    assert task.attacks["semdiff"] == parent.attacks["semdiff"] | {"passes": 99}
    assert (task.artifacts, task.artifact("cases-*").parent) == (None, parent.artifacts)


def test_a_fixed_pair(run, task_file):
    table = run(task=f"{task_file}:sources=red,green,targets=blue")
    assert table.task[0] == "tiny:sources=red,green,targets=blue"
    assert set(table.cases.source) <= {0, 1}
    assert set(table.cases.target) == {2}


def test_a_named_preset_lies_between_the_usual_one_and_what_is_typed(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'extends = "cifar10"\npresets.semdiff.paper.passes = 7\npresets.pgd.wide.eps = 0.5'
    )
    catalog = Catalog(load_task(tmp_path / "mine.toml"), Store())
    semdiff = catalog.choose("attack", "semdiff:preset=paper,lr=0.3").plugin()
    assert (semdiff.embed_target, semdiff.regions, semdiff.passes, semdiff.lr) == (True, 1, 7, 0.3)
    assert catalog.choose("attack", "pgd:preset=wide").plugin().eps == 0.5
    with pytest.raises(BenchError, match="Did you mean 'paper'"):
        catalog.choose("attack", "semdiff:preset=papers")
    with pytest.raises(BenchError, match="no named presets for fgsm"):
        catalog.choose("attack", "fgsm:preset=paper")


def test_the_shipped_artifacts_are_those_that_the_presets_use():
    used = set()
    for name in ("cifar10", "cifar10-0.2"):
        planner = Planner(task := load_task(name), Store())
        (first, second), choose = planner.victims(["all"]), planner.catalog.choose
        plugins = [choose("attack", name) for name in task.attacks]
        plugins += [choose("defense", name) for name in task.defenses]
        steps = [planner.step(plugin, first) for plugin in plugins]
        if name == "cifar10":
            named = (f"{a}:preset={p}" for a in task.presets for p in task.presets[a])
            steps += [planner.step(choose("attack", each), first) for each in named]
        else:  # That release had no named presets, and shipped attributes for both victims.
            steps.append(planner.step(choose("attack", "semdiff"), second))
        trainings = trainings_of(steps)
        trained = training.stored_weights(trainings, Store(), "auto")
        assert trained.keys() == {*trainings}
        used |= {weights.source.name for weights in trained.values()}
        used |= {cases.shipped_name(planner.samples(stream)) for stream in (0, CALIBRATION)}
        used |= {metrics.shipped_name(choose("metric", m)) for m in ("fid", "fid:encoder=dinov2")}
    assert {file.name for file in task.inherited_artifacts[0].iterdir()} == used
