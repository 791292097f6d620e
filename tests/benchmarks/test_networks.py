"""Each network on each scenario of the committed recording. Run with `pytest --benchmark`."""

from pathlib import Path

import pytest

RECORDING = Path(__file__).parents[2] / "results" / "quick.eyerec"
NETWORKS = [
    f"{family}-{width}" for family in ("signs", "eyebots") for width in (1.0, 0.75, 0.5, 0.25)
]
SCENARIOS = [
    "approach",
    "lap",
    "intersection",
    "parking",
    "crossing",
    "following",
    "crowd",
    "zone",
    "oncoming",
    "distractors",
]


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("network", NETWORKS)
def test_network(eye_test, network, scenario):
    """Floors that any usable network clears. The run's last test compares with the baseline."""
    eye_test(network, RECORDING, scenario=scenario).at_most(
        failure_rate=0.75, false_per_frame=0.5, latency_p90_ms=200
    )
