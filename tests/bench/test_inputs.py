"""The cache knows all that outside code has read, whenever it read it."""

import importlib
import os
import random
import shutil
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

import bench
from bench.pipeline import identity
from bench.pipeline.planner import Planner
from bench.registry.inputs import Surroundings
from bench.registry.watch import WATCH
from bench.store.store import Store
from bench.tasks.load import load_task
from tests import outside

ON_PATH = "sys.path.insert(0, str(pathlib.Path(__file__).parent / 'lib'))\n"


def brightness(project, name, **options):
    """How many times as bright as the clean images an attack's are, and how many it made."""
    table = project.run(name, **options)
    ratio = table.images(name).sum() / table.images("clean").sum()
    return round(ratio, 1), table.generated.iloc[-1]


def scaling(project, factor, top="", file="mine.py"):
    return project.plugin("attack", f"return cases.clean * {factor}", top, file)


EVERYTHING = """
    import json, os, pathlib, sys
    import bench, numpy, torch
    import beside

    HERE = pathlib.Path(__file__).parent
    sys.path.insert(0, str(HERE / "lib"))
    from on_path import VALUE

    AT_IMPORT = json.loads((HERE / "at_import.json").read_text())

    def number(name):
        return float(pathlib.Path(name).read_text())

    class Training(bench.Preparation):
        def build(self, context):
            return {"value": torch.tensor(number("training.txt"))}

    class Attack(bench.Attack):
        def preparation(self):
            return Training()

        def generate(self, cases, context):
            import late
            from safetensors.torch import load_file

            numbers = [
                SOURCE, beside.VALUE, VALUE, late.VALUE, AT_IMPORT, number("data.txt"),
                float(load_file("own.safetensors")["value"]), float(os.getenv("OWN_VALUE", 1)),
                float(context.prepared["value"]), len(os.listdir("listed")),
                pathlib.Path("optional").exists(),
            ]
            images = cases.clean * 0.8 + context.victim(cases.clean).sigmoid()[..., None, None] / 5
            for row, each in enumerate(numbers):
                images[:, :, row] = each / 10
            return images
"""
DEFENSE = "return images * float(open('defense.txt').read()) / 10"
METRICS = """
    import bench

    class Mean(bench.Encoder):
        def load(self, device):
            factor = float(open("encoder.txt").read())
            return lambda images: factor * images.mean((1, 2, 3))

    class Mine(bench.ImageMetric):
        def encoder(self):
            return Mean()

        def summarise(self, vectors, reference):
            return bench.Estimate(vectors.mean() + float(open("metric.txt").read()), None, None, 4)
"""
FACTORY = outside.MODELS.replace(
    "nn.Dropout()", "nn.Hardtanh(0, float(open('cap.txt').read()) / 9)"
)


def test_after_random_edits_the_cache_answers_as_an_empty_one_does(project, tmp_path, monkeypatch):
    def module(name):
        return lambda value: project.write(name, f"VALUE = {value}")

    def text(name):
        return lambda value: project.write(name, str(value))

    def listed(value):
        shutil.rmtree("listed", ignore_errors=True)
        for number in range(value):
            project.write(f"listed/{number}", "")

    edits = [
        lambda value: project.write("all.py", EVERYTHING.replace("SOURCE", str(value))),
        *map(module, ("beside.py", "lib/on_path.py", "lib/late.py")),
        *map(text, ("at_import.json", "data.txt", "training.txt", "cap.txt")),
        *map(text, ("defense.txt", "encoder.txt", "metric.txt")),
        lambda value: save_file({"value": torch.tensor(value)}, "own.safetensors"),
        lambda value: project.save_weights(str(value)),
        lambda value: monkeypatch.setenv("OWN_VALUE", str(value)),
        lambda value: Path("optional").touch() if value > 1 else Path("optional").unlink(True),
        listed,
    ]
    project.write("own_models.py", FACTORY)
    project.write("scores.py", METRICS)
    plugins = ("all.py:Attack", project.plugin("transform", DEFENSE), "scores.py:Mine")
    for edit in edits:
        edit(1)

    def answers(**options):
        table = project.run(*plugins, **options)
        rows = (
            table.drop(columns="generated").to_csv(),
            table.cases.drop(columns="seconds").to_csv(),
        )
        return *rows, table.images(plugins[0]).tobytes()

    dice, before = random.Random(0), answers()
    for step, edit in enumerate(dice.sample(edits, len(edits))):
        edit(dice.randint(2, 9))
        now = answers()
        assert now == answers(cache=tmp_path / f"empty-{step}") != before, edits.index(edit)
        before = now
        if dice.random() < 0.3:
            edit(1)
            before = answers()
    assert not project.run(*plugins).generated.any()


def test_a_late_read_costs_no_second_run_and_an_undone_edit_finds_its_results(project):
    name, seen = scaling(project, "float(open(f'{cases.index[0] // 2}.txt').read())"), []
    for factor in (0.5, 0.5, 0.2, 0.5):
        for file in ("0.txt", "1.txt"):
            project.write(file, str(factor))
        seen.append(brightness(project, name, batch_size=2))
    assert seen == [(0.5, 4), (0.5, 0), (0.2, 4), (0.5, 0)]


def test_one_plugins_inputs_are_not_anothers(project):
    reads = scaling(project, "float(open('a.txt').read())")
    other = scaling(project, 0.9, file="other.py")
    for factor in ("0.5", "0.2"):
        project.write("a.txt", factor)
        table = project.run([reads, other, "fgsm"])
    assert list(table.generated[:4]) == [0, 4, 0, 0]


def test_a_helper_that_another_plugin_imported_first_still_counts(project):
    first = scaling(project, 1, f"{ON_PATH}import shared", "a.py")
    second = scaling(project, "shared.VALUE", f"{ON_PATH}import shared", "b.py")
    project.write("lib/shared.py", "VALUE = float(open('value.txt').read())")
    project.write("value.txt", "0.5")
    project.run([first, second])
    project.write("value.txt", "0.2")
    assert brightness(project, second) == (0.2, 4)


def test_copies_of_a_plugin_each_read_their_own_folder(project):
    factor = "float(pathlib.Path(__file__).with_name('value.txt').read_text())"
    names = [scaling(project, factor, file=f"{folder}/mine.py") for folder in "ab"]
    project.write("a/value.txt", "0.5")
    project.write("b/value.txt", "0.2")
    assert [brightness(project, name)[0] for name in names] == [0.5, 0.2]
    table = project.run(names)
    assert table.images(names[0]).sum() > 2 * table.images(names[1]).sum()


def test_two_plugins_cannot_have_different_modules_of_one_name(project):
    names = [
        scaling(project, "tools.VALUE", f"{ON_PATH}import tools", f"{f}/mine.py") for f in "ab"
    ]
    project.write("a/lib/tools.py", "VALUE = 0.5")
    project.write("b/lib/tools.py", "VALUE = 0.2")
    with pytest.raises(bench.BenchError, match=r"import .*a.lib.tools.py in place of .*b.lib"):
        project.run(names)


def test_a_module_that_appears_in_an_added_folder_counts(project):
    top = f"{ON_PATH}try:\n from override import F\nexcept ImportError:\n F = 0.5"
    name = scaling(project, "F", top)
    project.run(name)
    project.write("lib/override.py", "F = 0.2")
    assert brightness(project, name) == (0.2, 4)


def test_runs_that_begin_together_with_other_inputs_share_nothing(project, monkeypatch):
    name = scaling(project, "float(os.environ['OWN_VALUE'])")
    monkeypatch.setenv("OWN_VALUE", "0.5")

    def overtake():
        """The other run has the same variant, and does all its cases first."""
        with monkeypatch.context() as patch:
            patch.setenv("OWN_VALUE", "0.2")
            assert brightness(project, name)[0] == 0.2
        WATCH.begin_run(Surroundings())

    table = project.run([meddler(overtake), name])
    assert round(table.images(name).sum() / table.images("clean").sum(), 1) == 0.5


@pytest.mark.parametrize("pool", ["pool.ThreadPool", "get_context('fork').Pool"])
def test_a_read_in_a_thread_or_a_fork_counts(project, pool):
    body = f"""
        with multiprocessing.{pool}(1) as pool:
            return cases.clean * float(pool.apply(numpy.loadtxt, ['a']))
    """
    name = project.plugin("attack", body, "import multiprocessing.pool")
    for factor in (0.5, 0.2):
        project.write("a", str(factor))
        assert brightness(project, name) == (factor, 4)


def test_a_plugins_own_scratch_files_and_logs_are_not_inputs(project):
    body = """
        with tempfile.TemporaryDirectory() as folder:
            torch.save(cases.clean / 2, f"{folder}/images")
            images = torch.load(f"{folder}/images")
        if not os.path.exists("kept.pt"):
            torch.save(torch.ones(()), "kept.pt")
        print("done", file=open("log", "a"))
        return images * torch.load("kept.pt")
    """
    name = project.plugin("attack", body, "import tempfile")
    assert [brightness(project, name, batch_size=1) for _ in range(2)] == [(0.5, 4), (0.5, 0)]


def test_a_module_that_the_user_imported_first_is_checked_and_followed(project):
    project.write("early.py", "VALUE = float(open('value.txt').read())")
    project.write("value.txt", "0.5")
    sys.path.append(str(project.folder))
    early, name = importlib.import_module("early"), scaling(project, "early.VALUE", "import early")
    assert brightness(project, name) == (0.5, 4)
    project.write("value.txt", "0.2")
    with pytest.raises(bench.BenchError, match=r"early\.VALUE .* Restart Python"):
        project.run(name)
    importlib.reload(early)
    assert brightness(project, name) == (0.2, 4)


def test_results_whose_record_of_inputs_is_lost_are_not_served(project, cache):
    name = scaling(project, "float(os.environ.get('OWN_VALUE', 0.5))")
    project.run(name)
    shutil.rmtree(cache / "v1/index")
    assert brightness(project, name) == (0.5, 4)


def meddler(action):
    """An attack that stands for the user, at work in another window."""

    class Meddler(bench.Attack):
        def uses(self):
            return set()

        def generate(self, cases, context):
            action()
            return cases.clean

    return Meddler()


@pytest.mark.parametrize("file", ["mine.py", "lib/far.py", "value.txt"])
def test_an_edit_while_a_run_starts_stops_it_and_poisons_nothing(project, file):
    name = scaling(project, "0.5 * far.F * float(open('value.txt').read())", f"{ON_PATH}import far")
    project.write("lib/far.py", "F = 1.0")
    project.write("value.txt", "1.0")
    project.run(name, n=1)
    # A new process would not have imported it yet.
    for module in [each for each in sys.modules if each.startswith(("bench_file", "far"))]:
        del sys.modules[module]
    old = Path(file).read_text()
    edit = meddler(lambda: project.write(file, old.replace("0.5", "0.2").replace("1.0", "0.4")))
    with pytest.raises(bench.BenchError, match=f"{file} changed during the run"):
        project.run([edit, name])
    project.write(file, old)
    assert brightness(project, name) == (0.5, 3)


def test_an_edit_after_the_import_does_not_disturb_the_run(project):
    name = scaling(project, 0.5)
    table = project.run([meddler(lambda: scaling(project, 0.2)), name])
    assert round(table.images(name).sum() / table.images("clean").sum(), 1) == 0.5
    assert brightness(project, name) == (0.2, 4)


def test_weights_that_change_before_they_are_loaded_stop_the_run(project, tmp_path):
    project.run()
    with pytest.raises(bench.BenchError, match=r"victim\.safetensors changed during the run"):
        project.run([meddler(lambda: project.save_weights("other")), "fgsm"])
    project.save_weights("first")
    cached, true = project.run("fgsm"), project.run("fgsm", cache=tmp_path / "empty")
    assert list(cached.cases.confidence) == list(true.cases.confidence)


def test_an_image_that_changes_between_its_hash_and_its_reading_is_not_stored(project):
    store, file = Store(), Path("pictures/0.png")
    name = store.content(file)
    shutil.copy("pictures/1.png", file)
    os.utime(file, (0, 0))
    with pytest.raises(bench.BenchError, match=r"0\.png changed during the run"):
        store.shelf("cases", "key").put(name, {}, file.read_bytes())


def test_a_fitted_judges_version_enters_its_key(task_file, monkeypatch):
    def keys():
        planner = Planner(load_task(task_file), Store())
        return planner.victims()[0].key, planner.judges()[0].key

    victim, judge = keys()
    monkeypatch.setattr(identity, "FITTED_JUDGE_VERSION", identity.FITTED_JUDGE_VERSION + 1)
    assert (keys()[0] == victim, keys()[1] == judge) == (True, False)
