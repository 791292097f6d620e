import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from harness.metrics import alerts
from harness.metrics.groups import Groups


def whole(values):
    return Groups(np.zeros(len(values), int), 1)


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.booleans(), st.integers(0, 5)), min_size=1, max_size=60
    )
)
def test_areas_equal_scikit_learn_in_every_group(rows):
    group, failure, output = np.array(rows, float).T
    auroc, auprc = alerts.ranking_areas(failure, output, Groups(group.astype(int), 3))
    for number in range(3):
        own = group == number
        if 0 < failure[own].sum() < own.sum():
            assert auroc[number] == pytest.approx(roc_auc_score(failure[own], output[own]))
            assert auprc[number] == pytest.approx(
                average_precision_score(failure[own], output[own])
            )
        else:
            assert np.isnan(auroc[number])


def test_a_fog_detector_gets_no_credit_within_conditions():
    variant = np.repeat([0, 1, 2], 200)
    failure = np.concatenate([np.arange(200) < count for count in (20, 180, 19)]).astype(float)
    output = np.where(variant == 2, failure, variant)
    assert alerts.ranking_areas(failure, output, whole(failure))[0][0] > 0.85
    # The third variant is judged perfectly, but has too few failures to count.
    assert alerts.auroc_within(failure, output, whole(failure), variant)[0] == 0.5


def test_points_and_the_break_even_probability():
    assert alerts.points(np.array([0, 1, 0, 1.0]), np.array([0, 0, 1, 1])).tolist() == [
        1,
        -0.5,
        0,
        0,
    ]
    assert alerts.break_even() == pytest.approx(2 / 3)


def test_calibration_error_uses_bins_of_equal_count():
    output = np.repeat(np.arange(15) / 20, 20)
    failure = np.concatenate([np.arange(20) < count for count in range(15)]).astype(float)
    assert alerts.calibration_error(failure, output, whole(failure))[0] == pytest.approx(0)
    assert alerts.calibration_error(failure, output + 0.1, whole(failure))[0] == pytest.approx(0.1)
