import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.real_conditions import DAY_PHOTOS, day_sample, least_significant, spearman


def test_rank_correlations_are_scipys_even_with_ties():
    first, second = np.random.default_rng(0).integers(5, size=(2, 20, 7))
    expected = [spearmanr(a, b)[0] for a, b in zip(first, second, strict=True)]
    assert spearman(first, second) == pytest.approx(expected)


def test_the_least_significant_correlation_is_the_textbooks():
    assert [least_significant(count) for count in (6, 7)] == pytest.approx([0.886, 0.786], abs=1e-3)


def test_the_sample_is_of_photos_with_a_car_or_a_bus(real):
    clips = day_sample().clips
    assert sum(map(len, clips)) == DAY_PHOTOS
    for frame in clips[0].frames():
        assert {"Car", "Bus"} & {box.label for box in frame.info.truth}
