"""The harness, not the attack, decides what happened to each case."""

import pytest
import torch

import bench


def broken(damage):
    """An attack that does some damage whenever case 2 is in its batch."""

    class Broken(bench.Attack):
        def generate(self, cases, context):
            images = cases.clean.clone()
            return damage(images, cases.index.index(2)) if 2 in cases.index else images

    return Broken()


def filled(value):
    return lambda images, row: images.index_fill(0, torch.tensor(row), value)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda images, row: 1 / 0, "ZeroDivisionError"),
        (filled(torch.nan), "NaN"),
        (filled(255), r"outside \[0, 1\]"),
        (filled(-1), r"outside \[0, 1\]"),
        (lambda images, row: images[..., 1:], "shape"),
        (lambda images, row: images[1:], "shape"),
        (lambda images, row: [], "no image"),
    ],
)
def test_a_broken_case_is_an_error_and_the_others_finish(run, damage, reason):
    with pytest.raises(bench.IncompleteRunError, match=f"case 2: .*{reason}") as raised:
        run(broken(damage))
    table = raised.value.table
    assert list(table.cases.query("attack == 'Broken'").case) == [0, 1, 3]
    assert list(table.ranked) == [True, False]


def test_success_is_decided_on_the_rounded_image(run):
    class Hidden(bench.Attack):
        def generate(self, cases, context):
            return torch.full_like(cases.clean, 100.4 / 255)

    class Threshold(torch.nn.Module):
        def forward(self, images):
            above = (images.mean((1, 2, 3)) > 100.2 / 255).long()
            return torch.nn.functional.one_hot(above, 3).float()

    table = run(Hidden(), victim=Threshold())
    assert (table.images("Hidden") == 100).all()
    assert set(table.cases.query("attack == 'Hidden'").prediction) == {0}


def test_an_undeclared_model_is_refused(run):
    class Sneaky(bench.Attack):
        def generate(self, cases, context):
            return context.auxiliary(cases.clean)

    with pytest.raises(bench.BenchError, match="Add 'auxiliary'"):
        run(Sneaky())


def test_a_classifier_that_gives_nan_is_no_verdict(run):
    class Poison(bench.Defense):
        def defend(self, classifier, context):
            return lambda images: classifier(images * torch.nan)

    with pytest.raises(bench.BenchError, match="Poison gave NaN"):
        run(defense=Poison())


def test_rejected_images_are_failures_that_stay_in_the_denominator(run, task_file):
    class RejectAll(bench.Defense):
        def defend(self, classifier, context):
            return lambda images: bench.Decision(classifier(images).logits, torch.ones(len(images)))

    table = run(defense=RejectAll(), task=f"{task_file}:targets=none", n=12).set_index("defense")
    assert table.asr["none"] > 0
    assert (table.asr["RejectAll"], table.n["RejectAll"]) == (0, 12)


def test_training_cases_are_not_those_of_any_seed(harness):
    scored, training = (harness.cases(stream, 3) for stream in (0, "training"))
    assert not {case.clean.payload() for case in scored} & {c.clean.payload() for c in training}
