import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import bench
from bench.boards.ranking import figure_marks, holm, paired_p_values, ranks, rate_marks, unbeaten
from bench.boards.ratings import cohen_kappa, krippendorff_alpha
from bench.records import mean_share

TRIALS = arrays(bool, st.tuples(st.integers(2, 5), st.integers(1, 60)))


@given(TRIALS)
def test_p_values_are_those_of_the_exact_binomial_test_on_discordant_cases(trials):
    wins, losses = (trials[0] & ~trials[1]).sum(), (trials[1] & ~trials[0]).sum()
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert paired_p_values(trials)[0, 1] == pytest.approx(expected)


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_a_proportion_has_scipys_wilson_interval(trials):
    expected = stats.binomtest(sum(trials), len(trials)).proportion_ci(method="wilson")
    figure = bench.proportion(trials)
    assert (figure.low, figure.high) == pytest.approx(expected, abs=1e-12)


@given(arrays(int, st.tuples(st.just(2), st.integers(2, 9)), elements=st.integers(0, 6)))
def test_p_values_of_scores_are_those_of_the_exact_permutation_test(scores):
    def difference(one, other, axis):
        return (one - other).sum(axis)

    expected = stats.permutation_test(scores, difference, permutation_type="samples").pvalue
    assert paired_p_values(scores)[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("spread", [0.05, 1, 100])
def test_a_scores_interval_covers_the_truth_however_alike_a_cases_trials_are(spread):
    random = np.random.default_rng(0)
    counts = random.binomial(6, random.beta(0.3 * spread, 0.7 * spread, (1000, 100)))
    figures = [mean_share(row, 6) for row in counts.tolist()]
    assert 0.93 <= np.mean([figure.low <= 0.3 <= figure.high for figure in figures]) <= 0.975


def test_an_attack_is_unbeaten_unless_one_other_exceeds_it_in_both():
    points = {
        "strong": (9, 1),
        "natural": (1, 9),
        "between": (5, 5),
        "worse": (4, 4),
        "tie": (5, 2),
    }
    assert unbeaten(points) == {"strong", "natural", "between", "tie"}


def test_holm_stops_at_the_first_hypothesis_that_stands():
    # The thresholds are 0.05/4, /3, /2 and /1. 0.04 is under the last, but 0.03 has stopped it.
    assert list(holm(np.array([0.01, 0.04, 0.03, 0.005]))) == [True, False, False, True]


def test_equal_attacks_are_seldom_parted():
    random = np.random.default_rng(0)
    parted = [max(ranks((random.random((8, 100)) < 0.6).tolist())) > 1 for _ in range(400)]
    assert np.mean(parted) <= 0.05


def test_pairing_parts_attacks_whose_intervals_overlap():
    better, worse = [True] * 60 + [False] * 40, [True] * 52 + [False] * 48
    assert ranks([worse, better]) == [2, 1]
    assert ranks([worse[::-1], better]) == [1, 1]
    assert rate_marks([worse[::-1], better, [False] * 100]) == ["tied", "best", None]


@given(TRIALS, st.randoms())
def test_ranks_do_not_depend_on_the_order_of_attacks(trials, random):
    order = random.sample(range(len(trials)), len(trials))
    assert ranks(trials[order].tolist()) == [ranks(trials.tolist())[i] for i in order]


def test_figures_tie_where_their_intervals_overlap():
    figures = [bench.Estimate(v, v - 1, v + 1, 9) for v in (5, 3.5, 2)]
    assert figure_marks(figures, higher_is_better=False) == [None, "tied", "best"]


def test_alpha_has_the_value_of_krippendorffs_example_with_missing_labels():
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[label for label in unit if label != "."] for unit in zip(*raters, strict=True)]
    assert krippendorff_alpha(units) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha([["a", "a"], ["b"]]) is None


def test_kappa_follows_its_definition():
    # Observed agreement 0.7, and 0.5 by chance.
    one, other = zip(*["yy"] * 20, *["yn"] * 5, *["ny"] * 10, *["nn"] * 15, strict=True)
    assert cohen_kappa(one, other) == pytest.approx(0.4)
    assert cohen_kappa("yy", "yy") is None
