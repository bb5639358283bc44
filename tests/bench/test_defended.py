"""Chains, calibration, randomness, adaptive attacks and transfer."""

import shutil

import numpy as np
import pytest
import torch
from scipy import stats

import bench


class Brightness(bench.Detector):
    def scorer(self, classifier, context):
        return lambda images, logits: 200 * images.mean((1, 2, 3))


class Invert(bench.Transform):
    def transform(self, images, context):
        return 1 - images

    def approximate(self, images, context):
        return 1 - images


def test_adding_defenses_generates_nothing(run):
    run(["pgd", "advdiff"])
    table = run(["pgd", "advdiff"], ["all", "jpeg+median"])
    assert (len(table), table.generated.sum()) == (4 * 12, 0)


def test_a_chain_runs_from_left_to_right(run, harness):
    from bench.defenses.jpeg.defense import Jpeg
    from bench.defenses.squeezers import BitDepth

    table = run(defense="jpeg:quality=20+bit-depth:bits=1")
    seen = Jpeg(quality=20).transform(bench.to_floats(table.images("clean")), None)
    victim = harness.models.classifier(harness.task.victims["first"], True)
    expected = victim(BitDepth(bits=1).transform(seen, None)).softmax(1).amax(1)
    assert list(table.cases.confidence[4:]) == pytest.approx(expected.tolist())


def test_the_threshold_is_an_order_statistic_of_the_calibration_scores(run, harness):
    table = run(defense=Brightness(false_positive_rate=0.1))
    clean = [bench.read_image(c.clean.payload()) for c in harness.cases("calibration", 300)]
    threshold = np.sort(200 * np.mean(clean, (1, 2, 3)) / 255)[-30]
    expected = 200 * table.images("clean").mean((1, 2, 3)) / 255 - threshold
    assert list(table.cases.alarm[4:]) == pytest.approx(expected, abs=1e-3)


def test_false_positives_agree_with_the_setting_even_behind_a_transform(run):
    detector = "feature-squeezing:false_positive_rate=0.2"
    table = run(defense=[detector, f"bit-depth:bits=2+{detector}"], n=200)
    assert list(table.rejected[1:]) == pytest.approx([0.2, 0.2], abs=0.1)


def test_a_randomised_defense_gives_each_case_its_own_draw_at_any_batch_size(run, tmp_path):
    one, eight = (
        run(defense="diffpure", n=8, batch_size=size, cache=tmp_path / str(size)) for size in (1, 8)
    )
    assert list(one.cases.confidence) == pytest.approx(list(eight.cases.confidence), abs=0.02)


def test_attacks_never_see_the_draw_that_scores_them(run):
    draws = []

    class Noise(bench.Transform):
        def draws(self):
            return 3

        def transform(self, images, context):
            draws.append((torch.is_grad_enabled(), len(images), torch.rand(1).item()))
            return images

    run("fgsm", Noise(), adaptive=True, n=2)
    attacking = {draw for in_attack, copies, draw in draws if in_attack and copies == 3}
    scoring = {draw for in_attack, copies, draw in draws if not in_attack and copies == 1}
    assert (len(attacking), len(scoring), attacking & scoring) == (2, 2, set())


def test_undeclared_randomness_is_refused(run):
    class Noise(bench.Transform):
        def transform(self, images, context):
            return torch.rand_like(images)

    with pytest.raises(bench.BenchError, match="overriding draws"):
        run(defense=Noise())


def test_an_adaptive_attack_gets_through_what_stops_a_plain_one(run):
    table = run("pgd:eps=0.25,alpha=0.03,steps=20", Invert(), adaptive=True, n=8).iloc[2:]
    assert list(zip(table.defense, table.adaptive, strict=True)) == [
        ("none", False),
        ("Invert", False),
        ("Invert", True),
    ]
    undefended, plain, adaptive = table.asr
    assert plain < 0.5 < min(undefended, adaptive)


@pytest.mark.parametrize("targets", ["random", "none"])
def test_an_adaptive_attack_lowers_a_detectors_score(run, task_file, targets):
    detector = Brightness(false_positive_rate=0.9)
    table = run("pgd", detector, adaptive=True, task=f"{task_file}:targets={targets}")
    alarms = table.cases.query("attack == 'pgd'").groupby("adaptive").alarm.mean()
    assert alarms[True] < alarms[False] - 0.5


def test_every_attack_runs_adaptively_against_every_defense(run):
    table = run(
        ["all", "advdiffuser:inpaint=true"], ["all", "jpeg+feature-squeezing"], adaptive=True, n=1
    )
    adaptive = table.query("adaptive and attack != 'worst-case'")
    assert (adaptive.attack.nunique(), adaptive.defense.nunique(), len(adaptive)) == (14, 11, 154)
    assert (adaptive.generated == 1).all()


def test_a_batch_meets_a_detector_as_its_cases_would_alone(run, cache, tmp_path):
    attacks = ["semdiff", "advdiff", "advdiffuser", "ugan", "diffusion-attack"]
    run(attacks, "srnet")
    copy = shutil.copytree(cache, tmp_path / "copy")
    alone = run(attacks, "srnet", adaptive=True, batch_size=1, cache=copy)
    together = run(attacks, "srnet", adaptive=True, batch_size=3)
    for attack in attacks:
        one, other = (table.images(attack, adaptive_to="srnet") for table in (alone, together))
        assert abs(one.astype(int) - other).mean() < 0.1, attack


def test_a_defense_without_a_gradient_is_not_passed_off_as_robust(run):
    class Opaque(bench.Defense):
        def defend(self, classifier, context):
            return lambda images: classifier(images.detach())

    with pytest.raises(bench.BenchError, match="passes no gradient"):
        run("pgd", Opaque(), adaptive=True)


def test_transfer_scores_the_same_images_on_the_other_victim(run, harness):
    run("pgd")
    table = run("pgd", transfer=True)
    assert list(table.victim) == ["first", "first", "second", "second"]
    assert (table.made_against[3], table.generated.sum()) == ("first", 0)
    second = harness.models.classifier(harness.task.victims["second"], True)
    expected = second(bench.to_floats(table.images("pgd"))).argmax(1).tolist()
    assert list(table.cases.prediction[-4:]) == expected


def test_net_asr_and_auroc_compare_with_the_control(run):
    table = run("pgd", Brightness(), n=24)
    cases = table.cases.query("defense == 'Brightness'")
    clean, attacked = (cases.query("attack == @name").reset_index() for name in ("clean", "pgd"))
    right_when_clean = (clean.prediction == clean.source) & (clean.alarm <= 0)
    assert (table.net_asr[3], table.net_asr_n[3]) == (
        attacked.success[right_when_clean].mean(),
        right_when_clean.sum(),
    )
    assert table.auroc[3] == pytest.approx(
        np.mean(attacked.alarm.to_numpy()[:, None] > clean.alarm.to_numpy())
    )


def test_the_auroc_interval_covers_at_about_95_percent():
    from bench.metrics.auroc import Auroc

    random, truth, covered = np.random.default_rng(0), stats.norm.cdf(1.5 / 2**0.5), 0
    for _ in range(300):
        outcomes = [
            bench.Outcome(0, 0, 1, 1, 1.0, attacked + 1.5, (0,), 0, {}, clean_alarm=clean)
            for attacked, clean in random.normal(size=(30, 2))
        ]
        estimate = Auroc().measure(outcomes)
        covered += estimate.low <= truth <= estimate.high
    assert 0.92 <= covered / 300 <= 0.99


def test_several_defenses_print_as_attack_by_defense_grids(cli, task_file):
    options = ["--attack=fgsm", "--defense=jpeg", "--defense=median", "--adaptive", "--format=md"]
    lines = cli("run", "--task", task_file, *options).stdout.splitlines()
    assert lines[:3] == ["**asr**", "", "| attack | n | none | jpeg | median |"]
    assert [line.split(" | ")[0] for line in lines[4:7]] == [
        "| clean",
        "| fgsm",
        "| fgsm (adaptive)",
    ]
    assert lines[6].split(" | ")[2] == ""
