import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.limit_search.breaking import Requirement
from harness.limit_search.crossings import FIRST_PROBES, TENTHS, first_crossing, next_probes


def searched(*functions):
    curves = {one: {tenth: one(tenth / 10) for tenth in FIRST_PROBES} for one in functions}
    while probes := next_probes(curves, objects=200):
        for function, tenth in probes.items():
            assert tenth not in curves[function]
            curves[function][tenth] = function(tenth / 10)
    assert 5 * (1 + sum(map(len, curves.values()))) <= 1 + len(TENTHS) * len(curves)
    places, margins = np.transpose(sorted(curves[functions[0]].items()))
    return first_crossing(places / 10, margins)


@given(st.floats(0, 6), st.floats(0.1, 30))
def test_a_falling_curve_is_crossed_within_a_fifth_of_a_sweep(crossing, steepness):
    found = searched(lambda severity: 0.1 * np.tanh(steepness * (crossing - severity)))
    assert found == pytest.approx(np.clip(crossing, 1, 5), abs=0.2)


def test_an_earlier_dip_wins_over_a_later_crossing():
    def dipping(severity):
        return np.interp(severity, [1, 1.8, 2.1, 2.4, 3, 4, 5], [0.03, 0, -0.02, 0, 0.01, 0, -0.3])

    assert searched(dipping, lambda _: 0.1, lambda _: 0.2) == pytest.approx(1.8, abs=0.2)


def test_requirements():
    assert Requirement.parse("sensitivity=90%").margin(0.5, clean=0.5) == pytest.approx(0.05)
    assert Requirement.parse("sensitivity=0.9").margin(0.5, clean=0.5) == pytest.approx(-0.4)
    assert Requirement.parse("false_per_frame=0.1").margin(0.3, clean=0) == pytest.approx(-0.2)
    assert Requirement.parse("sensitivity=90%").margin(0.72, clean=0.8) >= 0
    for text in ("sensitivity=90", "speed=1", "0.9", "", "ap50=0.5,sensitivity=0.5"):
        with pytest.raises(InputError, match="--require"):
            Requirement.parse(text)
