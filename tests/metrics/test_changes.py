import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.metrics.significance import Estimate, find_steps, holm


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30))
def test_an_exact_series_steps_wherever_it_changes(levels):
    values = np.array(levels) / 10
    assert [step[0] for step in find_steps(values, 0.01, 1)] == (
        np.flatnonzero(np.diff(values)) + 1
    ).tolist()


def test_a_noisy_year_gives_its_one_step_and_not_its_spike():
    values = np.random.default_rng(1).normal(0, 0.02, 365) + 0.15 * (np.arange(365) >= 200)
    values[90] += 0.6
    ((place, before, after),) = find_steps(values, 0.08, 2)
    assert (place, after - before) == (200, pytest.approx(0.15, abs=0.02))


def test_an_estimate_agrees_with_students_test():
    sample = np.random.default_rng(0).normal(0.5, 1, 12)
    estimate, test = Estimate(sample.mean(), stats.sem(sample), 11), stats.ttest_1samp(sample, 0)
    assert estimate.p_value == pytest.approx(test.pvalue)
    assert estimate.interval == pytest.approx(tuple(test.confidence_interval()))


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])
