"""Built-ins are keyed by their `version`, so their results may change only when that does.

A failure here means stale caches: raise the plugin's version, and update golden.json.
tests/attacks/test_protocol.py does the same for attacks.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from bench import Batch, Outcome
from bench.pipeline.defense import defend
from bench.pipeline.plan import trainings_of
from bench.pipeline.training import train_all
from bench.registry import points
from tests import tiny

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
# The tests in tests/metrics hold these to the results of pyiqa or of LPIPS's own package.
THROUGH_PYIQA = {"brisque", "lpips", "nima", "pyiqa", "topiq_iaa", "topiq_nr", "tres"}


def defense_fingerprint(harness, name):
    """The logits and alarms of four images, and the size of the gradient that attacks get."""
    planner, store, machine = harness.planner, harness.store, harness.machine
    defended = planner.defended(*planner.victims(), *planner.catalog.chains([name]))
    trained = train_all(trainings_of(defended.defenses), store, machine)
    scorer = defend(defended, trained, store, machine)
    # Faint, so that a denoiser finds something to remove.
    clean = Batch.of(harness.cases(0, 4), "cpu").clean
    images = (clean * torch.tensor([1, 1, 0.05, 0.05]).view(4, 1, 1, 1) * 255).round() / 255
    with harness.models.seeded(0):
        decision = scorer.load()(images)
        logits = scorer.load_stand_in()(images.requires_grad_()).logits
    (gradient,) = torch.autograd.grad(logits[:, 0].sum(), images)
    alarms = [] if decision.alarm is None else decision.alarm.tolist()
    return [*decision.logits[:, 0].tolist(), *alarms, gradient.norm().item()]


def metric_fingerprint(harness, name):
    """The figure and its interval, on invented outcomes or images."""
    metric, random = harness.choose("metric", name).plugin(), np.random.default_rng(0)
    if hasattr(metric, "measure"):
        figure = metric.measure([invented_outcome(case, random) for case in range(60)])
    else:
        clean = torch.rand(8, 3, 16, 16, generator=tiny.seeded("clean"))
        images = (clean + 0.2 * torch.randn(clean.shape, generator=tiny.seeded("made"))).clamp(0, 1)
        encode = metric.encoder().load(torch.device("cpu"))
        if metric.encoder().paired():
            vectors = [encode(images, clean)[:, None].double().numpy(), None]
        else:
            vectors = [encode(each).double().numpy() for each in (images, clean)]
        figure = metric.summarise(*vectors)
    return [figure.value, figure.low, figure.high]


def invented_outcome(case, random):
    prediction, judged, correct = random.integers(2, size=3).tolist()
    confidence, alarm, clean_alarm, flops, weight = random.random(5).tolist()
    return Outcome(
        *(case, 0, 1, prediction, confidence, alarm - 0.7, (judged,), 1e9 * flops),
        notes={"mean_weight": weight},
        clean_correct=bool(correct),
        clean_alarm=clean_alarm - 0.9,
        lead=weight - 0.2,
    )


FINGERPRINTS = {"defense": defense_fingerprint, "metric": metric_fingerprint}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in FINGERPRINTS for name in points.installed(kind)]
)
def test_results_change_only_with_the_version(harness, kind, name):
    version, *expected = GOLDEN[kind][name]
    assert points.find(kind, name).load().version == version
    if name not in THROUGH_PYIQA:
        # A defense's values are logits, and some lie near zero.
        close = pytest.approx(expected, rel=5e-3, abs=5e-3 if kind == "defense" else 0)
        assert FINGERPRINTS[kind](harness, name) == close
