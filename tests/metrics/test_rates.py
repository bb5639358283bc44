from dataclasses import replace
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, strategies as st

from bench import Outcome, Unavailable, proportion
from bench.metrics.intervals import mean
from bench.metrics.mean_weight import MeanWeight
from bench.metrics.rates import Accuracy, Asr, ValidAsr

FOOLED = Outcome(
    case=0,
    source=0,
    target=1,
    prediction=1,
    confidence=0.9,
    alarm=None,
    judged=(0, 0),
    flops=0,
    notes={},
)


@pytest.mark.parametrize(
    ("changes", "asr", "valid_asr", "accuracy"),
    [
        ({}, 1, 1, 0),
        ({"prediction": 2}, 0, 0, 0),
        ({"prediction": 2, "target": None}, 1, 1, 0),
        ({"prediction": 0, "target": None}, 0, 0, 1),
        ({"judged": (0, 1)}, 1, 0, 0),
        ({"alarm": 0.1}, 0, 0, 0),
        ({"alarm": 0.0}, 1, 1, 0),
        ({"alarm": 0.1, "prediction": 0}, 0, 0, 0),
    ],
)
def test_what_counts(changes, asr, valid_asr, accuracy):
    outcomes = [replace(FOOLED, **changes)]
    values = [metric.measure(outcomes).value for metric in (Asr(), ValidAsr(), Accuracy())]
    assert values == [asr, valid_asr, accuracy]


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_proportion_follows_wilsons_formula(trials):
    n, p, z = len(trials), sum(trials) / len(trials), 1.959963984540054
    centre = (p + z**2 / (2 * n)) / (1 + z**2 / n)
    radius = z * sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    estimate = proportion(trials)
    assert (estimate.low, estimate.high) == pytest.approx(
        (centre - radius, centre + radius), abs=1e-9
    )
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1


def test_interval_of_a_mean_is_seeded_and_near_the_normal_one():
    values = np.random.default_rng(0).normal(3, 2, 400).tolist()
    estimate = mean(values)
    assert estimate == mean(values)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * np.std(values) / 20, rel=0.1)


def test_mean_weight_counts_successes_only():
    outcomes = [replace(FOOLED, notes={"mean_weight": weight}) for weight in (0.2, 0.4)]
    outcomes.append(replace(FOOLED, prediction=0, notes={"mean_weight": 9.0}))
    estimate = MeanWeight().measure(outcomes)
    assert (estimate.value, estimate.n) == (pytest.approx(0.3), 2)
    assert isinstance(MeanWeight().measure([FOOLED]), Unavailable)


@pytest.mark.parametrize("n", [16, 64])
def test_wilsons_interval_covers_at_about_95_percent(n):
    random = np.random.default_rng(0)
    rates = random.uniform(0.05, 0.95, 400)
    estimates = [proportion((random.random(n) < rate).tolist()) for rate in rates]
    covered = [e.low <= rate <= e.high for e, rate in zip(estimates, rates, strict=True)]
    assert 0.92 <= np.mean(covered) <= 0.98
