from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from lode_tune.results.phrases import describe_power
from lode_tune.results.statistics import detectable_gain, holm, paired_test, seeds_needed


def share_found(gain, deviation, seeds, level):
    differences = np.random.default_rng(0).normal(gain, deviation, (20_000, seeds))
    result = stats.ttest_1samp(differences, 0, axis=1)
    return np.mean((result.pvalue < level) & (result.statistic > 0))


def test_holms_correction_multiplies_by_the_rank_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]) == [1, 1] and holm([]) == []


@pytest.mark.slow
def test_among_six_equal_methods_holms_correction_keeps_false_findings_under_five_percent():
    scores = np.random.default_rng(0).normal(0, 1.5, (100_000, 6, 5))
    tests = (stats.ttest_rel(scores[:, a], scores[:, b], axis=1) for a, b in combinations(range(6), 2))
    p_values = np.stack([test.pvalue for test in tests], axis=1)
    corrected = np.mean([min(holm(row)) < 0.05 for row in p_values.tolist()])
    print(f"{corrected:.1%} with the correction, {np.mean(p_values.min(axis=1) < 0.05):.1%} without")
    assert 0.04 < corrected < 0.05


@pytest.mark.parametrize(("seeds", "level"), [(2, 0.05), (5, 0.05), (5, 0.05 / 136), (30, 0.01)])
def test_the_detectable_gain_is_found_four_times_in_five(seeds, level):
    assert share_found(detectable_gain(1.5, seeds, level), 1.5, seeds, level) == pytest.approx(0.8, abs=0.01)


def test_the_seeds_needed_are_the_fewest_that_find_the_difference():
    seeds = seeds_needed(-1.0, 1.2, 0.05)
    assert share_found(1, 1.2, seeds - 1, 0.05) < 0.8 < share_found(1, 1.2, seeds, 0.05)
    assert seeds_needed(0.0, 1.2, 0.05) is None


def test_a_huge_effect_needs_few_seeds_at_any_level():
    assert all(seeds_needed(effect, 1, level) < 10 for effect in (5, 50, 5000) for level in (0.05, 1e-4))


def test_scores_without_spread_get_a_verdict_and_no_nan():
    same, shifted, lone = (
        paired_test(*scores)
        for scores in (((1.0, 2.0), (1.0, 2.0)), ((2.0, 3.0), (1.0, 2.0)), ((9.0,), (1.0,)))
    )
    assert [test.verdict(test.p) for test in (same, shifted, lone)] == ["identical", "better", "within noise"]
    assert (same.interval, shifted.interval, lone.interval) == ((0, 0), (1, 1), None)
    assert "one seed" in describe_power(lone, 0.05)
