"""Each network on each scenario of the committed recording. Run with `pytest --benchmark`."""

from pathlib import Path

import pytest

RECORDING = Path(__file__).parents[2] / "results" / "quick.eyerec"
WIDTHS = (1.0, 0.75, 0.5, 0.25)
BOTH = ("intersection", "parking", "crossing", "following", "crowd")
# Only where a family has something to find can a test tell it from a blind network.
SCENARIOS = {"signs": ("approach", "lap", "zone", *BOTH), "eyebots": ("oncoming", *BOTH)}
CASES = [
    (f"{family}-{width}", scenario)
    for family, scenarios in SCENARIOS.items()
    for width in WIDTHS
    for scenario in (*scenarios, "all")
]


@pytest.mark.parametrize(("network", "scenario"), CASES)
def test_network(eye_test, network, scenario):
    """Floors that any usable network clears. The run's last test compares with the baseline."""
    measured = eye_test(network, RECORDING, scenario=None if scenario == "all" else scenario)
    measured.at_least(sensitivity=0.4)
    measured.at_most(failure_rate=0.6, false_per_frame=0.5, latency_p90_ms=200)
