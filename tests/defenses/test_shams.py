"""A weak defense cannot look strong."""

import json
from dataclasses import asdict
from types import SimpleNamespace

import pytest
import torch

import bench
from bench.interface.adaptive import Trace
from bench.pipeline.signs import signs_of_failure
from tests.defenses import shams

AUTO = "auto:eps=24/255,steps=20,queries=100"
PGD = "pgd:eps=24/255,alpha=4/255"


@pytest.fixture
def adaptive(run, task_file):
    """The table of one attack that adapts to a defense."""

    def adaptive(attack, defense, targets="none", n=6):
        return run(attack, defense, adaptive=True, task=f"{task_file}:targets={targets}", n=n)

    return adaptive


@pytest.mark.parametrize("targets", ["none", "random"])
@pytest.mark.parametrize(
    "sham",
    [shams.ScaledLogits, shams.Saturating, shams.Rounding, shams.Detached, shams.SlightNoise],
)
def test_auto_breaks_a_sham(adaptive, sham, targets):
    table = adaptive(AUTO, sham(), targets)
    own = table.cases.query("adaptive")
    assert own.success.all()
    assert (
        abs(table.images(AUTO, adaptive_to=sham.__name__) - table.images("clean").astype(int)).max()
        == 24
    )


@pytest.mark.parametrize("attack", [PGD, AUTO, "advdiff"])
@pytest.mark.parametrize("sham", [shams.ScaledLogits, shams.ScaledDetector])
def test_a_defenses_units_change_no_image(adaptive, sham, attack):
    # Powers of two, which change no rounding.
    small, large = (adaptive(attack, sham(scale=2.0**power), "random", n=3) for power in (-10, 10))
    images = [t.images(attack, adaptive_to=t.defense.iloc[-1]) for t in (small, large)]
    assert (images[0] == images[1]).all()
    assert list(small.asr) == list(large.asr)


def test_two_detectors_of_a_chain_count_alike_whatever_their_units(run):
    def auroc(scale):
        detector = f"{shams.__file__}:ScaledDetector:scale={scale}"
        return run("fgsm", f"{detector}+feature-squeezing", n=8).auroc.iloc[-1]

    assert auroc(1024) == auroc(1 / 1024)


class Misleading(bench.Defense):
    """Its stand-in sends attacks the wrong way."""

    def defend(self, classifier, context):
        return classifier

    def stand_in(self, classifier, context):
        return lambda images: classifier(2 * images.detach() - images)


def test_an_adaptive_row_keeps_the_cases_that_plain_images_break(adaptive):
    table = adaptive(PGD, Misleading())
    plain, adapted = table.iloc[-2], table.iloc[-1]
    assert adapted.asr == plain.asr > 0.5
    assert adapted.valid_asr >= plain.valid_asr


@pytest.mark.parametrize(
    ("attack", "sham", "signs"),
    [
        (PGD, "Rounding", ["made without knowing", "gradients were zero"]),
        (AUTO, "Detached", ["fell without them"]),
        (AUTO, "ScaledLogits", []),
    ],
)
def test_signs_of_a_failed_evaluation_are_printed(cli, task_file, attack, sham, signs):
    command = ["run", "--task", f"{task_file}:targets=none", "--attack", attack, "-n", 24]
    command += ["--defense", f"{shams.__file__}:{sham}", "--adaptive", "--precision=float32"]
    found = json.loads(cli(*command, "--format=json").stdout)["rows"][-1]["signs"]
    assert len(found) == len(signs), found
    printed = cli(*command).stdout
    assert all(sign in printed for sign in signs)


@pytest.mark.parametrize(("fooled_at", "rising"), [(9, True), (7, False)])
def test_successes_in_the_budgets_last_quarter_are_a_sign(fooled_at, rising):
    ends = [(True, fooled_at), (True, fooled_at), (False, None)]
    outcomes = [SimpleNamespace(success=success, notes={}) for success, _ in ends]
    traces = [asdict(Trace(10, look, gradients=10)) for _, look in ends]
    entries = {at: SimpleNamespace(record={"trace": trace}) for at, trace in enumerate(traces)}
    signs = list(signs_of_failure(SimpleNamespace(entries=entries), outcomes, []))
    assert ["still rising" in sign for sign in signs] == [True] * rising


def test_the_worst_case_loses_a_case_that_any_attack_breaks(run):
    table = run(["fgsm", "advdiff", "pgd:steps=1"], "jpeg", adaptive=True, n=12)
    worst = table.query("attack == 'worst-case'").set_index("defense")
    cases = table.cases.query("attack not in ('clean', 'worst-case')")
    cases = cases.assign(counts=cases.success & cases.valid, right=cases.prediction == cases.source)
    by_case = cases.groupby(["defense", "case"])
    for column, lost in (("asr", by_case.success.any()), ("valid_asr", by_case.counts.any())):
        assert dict(worst[column]) == dict(lost.groupby("defense").mean())
    assert dict(worst.accuracy) == dict(by_case.right.all().groupby("defense").mean())


def test_auto_finds_the_exact_robust_accuracy_of_a_linear_victim(run, task_file):
    torch.manual_seed(0)
    victim, eps = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 3)), 3 / 255
    attack = "auto:eps=3/255,steps=10,queries=5"
    table = run(attack, victim=victim, task=f"{task_file}:targets=none", n=32)
    clean, sources = bench.to_floats(table.images("clean")).flatten(1), table.cases.source[:32]
    weight, broken = victim[1].weight.detach(), []
    for image, source in zip(clean, sources, strict=True):
        # The best image for each rival class is a corner of the ball.
        corners = (image + eps * (weight - weight[source]).sign()).clamp(0, 1)
        broken.append(bool((victim(corners).argmax(1) != source).any()))
    assert list(table.cases.success[32:]) == broken
    assert table.asr[0] < table.asr[1] < 1


def test_check_fails_a_defense_that_even_an_unbounded_attack_cannot_break(cli, task_file, tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import bench\n"
        "class Stuck(bench.Transform):\n"
        "    def transform(self, images, context): return 0 * images\n"
    )
    result = cli("check", f"{tmp_path}/stuck.py:Stuck", "--task", task_file)
    assert (result.exit_code, "FAIL falls to an attack" in result.stdout) == (1, True)
