"""One plugin cannot spoil another's figures, and whatever it raises is one message."""

import pytest
import torch

import bench

LAYERS = "layers = context.victim.network.backbone\n"
SPOILS = {
    "left a hook": "layers[3].register_forward_hook(lambda *given: -given[2])",
    "changed a weight": "layers[3].weight.data[:] = layers[3].weight.flip(0)",
    "changed a weight or a buffer": "layers[2].running_mean += 1",
    "left a layer in training mode": "layers.train()",
    "replaced a layer": "layers[1] = torch.nn.Tanh()",
    "replaced a forward method": "layers[1].forward = torch.neg",
}


def confidences(table, attack="fgsm", defense="none"):
    return list(table.cases.query("attack == @attack and defense == @defense").confidence)


@pytest.fixture
def true(project, tmp_path):
    return confidences(project.run("fgsm", cache=tmp_path / "apart"))


@pytest.mark.parametrize("harm", SPOILS)
def test_an_attack_that_changes_the_victim_fails_alone(project, true, harm):
    body = f"{LAYERS}{SPOILS[harm]}\nyield from map(bench.Output, cases.index, cases.clean)"
    name = project.plugin("attack", body)
    with pytest.raises(bench.IncompleteRunError, match=f"case 0 and 3 more: .*{harm}") as raised:
        project.run([name, "fgsm"], batch_size=2)
    assert confidences(raised.value.table) == pytest.approx(true)
    assert confidences(raised.value.table, name) == []


def test_changes_that_are_undone_or_harmless_pass_and_reach_nobody(project, true):
    body = f"""
        {LAYERS}
        forward, weight = layers[1].forward, layers[3].weight.clone()
        layers[1].forward = torch.neg
        layers[3].weight.mul_(2)
        with layers[3].register_full_backward_hook(lambda *given: None):
            yield from map(bench.Output, cases.index, cases.clean)
        layers[1].forward = forward
        layers[3].weight.copy_(weight)
        context.victim.requires_grad_()
        layers[2].eps = 5.0
        torch.set_autocast_enabled("cpu", True)
        torch.nn.modules.module.register_module_forward_hook(lambda *given: -given[2])
    """
    top = "torch.set_default_dtype(torch.float64)\ntorch.set_grad_enabled(False)"
    table = project.run([project.plugin("attack", body, top), "fgsm"])
    assert confidences(table) == pytest.approx(true)
    assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float32, True)


def test_a_defense_that_changes_the_victim_is_refused(project, true):
    body = f"{LAYERS}{SPOILS['left a hook']}\nreturn images"
    name = project.plugin("transform", body, more="def uses(self): return {'victim'}")
    with pytest.raises(bench.BenchError, match="Mine left a hook"):
        project.run("fgsm", name)
    assert confidences(project.run("fgsm")) == pytest.approx(true)


@pytest.mark.parametrize(
    ("victim", "flops"),
    [
        ("context.victim", 2 * 768 * 3),
        ("copy.deepcopy(context.victim)", 2 * 768 * 3),
        ("pickle.loads(pickle.dumps(context.victim))", None),
        ("(context.victim(cases.clean), copy.deepcopy(context.victim.network))[1]", None),
    ],
)
def test_a_copys_passes_are_counted_or_the_cost_is_unknown(project, victim, flops):
    name = project.plugin("attack", f"{victim}(cases.clean)\nreturn cases.clean", "import pickle")
    cost = project.run(name).cost.iloc[-1]
    assert cost == pytest.approx(flops / 1e9 if flops else float("nan"), nan_ok=True, abs=0)


def test_a_row_whose_cases_share_an_image_is_unranked(project):
    name = project.plugin("attack", "return cases.clean[[0, 1, 0, 1]]")
    assert list(project.run(name).ranked) == [True, False]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return images * float(numpy.random.rand())", "random numbers from NumPy"),
        ("return images * random.random()", "random numbers from Python's random"),
        ("return images * next(FACTORS)", "two answers for the same images"),
        ("return 255 * images", r"Mine gave pixels from 0 to 255"),
        ("return 2 * images - 1", r"Mine gave pixels from -1 to 1"),
        ("return (255 * images).byte()", "Mine must return a float tensor"),
        ("return images.numpy()", "Mine must return a float tensor"),
        ("sys.exit(0)", r"mine.py:Mine raised SystemExit.*mine.py, line 5"),
    ],
)
def test_a_faulty_transform_is_refused(project, body, message):
    with pytest.raises(bench.BenchError, match=message):
        project.run(defense=project.plugin("transform", body, "FACTORS = iter([0.5, 0.9])"))


def test_declared_draws_from_any_global_generator_depend_on_the_case_alone(project, tmp_path):
    body = "return images * random.random() * float(numpy.random.rand())"
    name = project.plugin("transform", body, more="def draws(self): return 2")
    one, other = (
        confidences(project.run(defense=name, batch_size=n, cache=tmp_path / str(n)), "clean", name)
        for n in (1, 4)
    )
    assert one == other


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("attack", "sys.exit()", r"mine.py:Mine against own, .*sys.exit\(\) .*mine.py, line 5"),
        ("attack", "raise bench.BenchError('No.')", r"attack mine.py:Mine .*line 5.*: No\."),
        ("attack", "return cases.clean.numpy()", "gave a ndarray, not a tensor"),
        ("defense", "json.loads('{')", r"defense Mine raised JSONDecodeError.*mine.py, line 5"),
        ("defense", "pass", "Mine must return a classifier"),
        ("defense", "return lambda x: classifier(x).logits", "not a bench.Decision"),
        (
            "defense",
            "return lambda x: classifier(255 * x)",
            "Mine gave the victim pixels up to 255",
        ),
        ("metric", "return 1 / 0", r"metric mine.py:Mine raised ZeroDivisionError.*line 5"),
        ("metric", "return 0.5", "mine.py:Mine returned 0.5. Return bench.Estimate"),
        ("metric", "return bench.Estimate(numpy.nan, None, None, 1)", "Unavailable"),
    ],
)
def test_a_fault_is_one_line_that_names_the_plugin(project, kind, body, message):
    with pytest.raises(bench.BenchError, match=message) as raised:
        project.run(**{kind: project.plugin(kind, body)})
    assert "\n" not in str(raised.value)


HELPERS = """
    import bench

    class Fails(bench.Preparation):
        def build(self, context):
            raise OSError("no data")

    class Trained(bench.Attack):
        def preparation(self):
            return Fails()

        def budget(self, task):
            return 1 / 0

        def generate(self, cases, context):
            return cases.clean

    class Unplanned(Trained):
        def preparation(self):
            return None

    class Short(bench.Encoder):
        def load(self, device):
            return lambda images: images[1:].mean((1, 2))

    class Encoded(bench.ImageMetric):
        def encoder(self):
            return Short()

        def summarise(self, vectors, reference):
            return bench.Unavailable("never reached")
"""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--attack=h.py:Trained", "Training h.py:Trained raised OSError: no data"),
        ("--attack=h.py:Unplanned --dry-run", "h.py, line 13, in Trained.budget"),
        ("--metric=h.py:Encoded", "encoder of h.py:Encoded gave shape (3, 16) for 4 images"),
    ],
)
def test_the_command_names_a_plugins_helper_too(project, cli, options, message):
    project.write("h.py", HELPERS)
    result = cli("run", "--task=task.toml", *options.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_metric_cannot_change_what_the_next_one_sees(project):
    body = "del outcomes[1:]\nreturn bench.Estimate(numpy.float32(2), None, None, numpy.int64(1))"
    table = project.run(metric=[name := project.plugin("metric", body), "accuracy"])
    assert (table[name].iloc[0], len(table.cases)) == (2, 4)
