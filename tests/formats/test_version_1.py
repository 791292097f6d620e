"""Files written at format version 1 open, whole, for ever. Never rewrite the samples."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.alert.model import Alert
from harness.analysis.history import read_history
from harness.core.boxes import Tensor

SAMPLES = Path(__file__).parent / "v1"


def test_result_set(tmp_path):
    result = harness.load(SAMPLES / "result")
    stored = pd.read_csv(SAMPLES / "result" / "summary.csv")
    numbers = stored.select_dtypes("number").columns
    np.testing.assert_allclose(result.summary[numbers].astype(float), stored[numbers])
    assert (len(result.frames), len(result.detections), len(result.latency)) == (4, 2, 80)
    assert "data:image/jpeg" in harness.report(result, tmp_path / "report.html").read_text()


def test_recording_and_card(tmp_path):
    result = harness.run(
        SAMPLES / "sample.eyerec", networks=SAMPLES / "card.json", latency=False, out=tmp_path
    )
    stored = harness.load(SAMPLES / "result").manifest
    assert result.manifest.scenarios == stored.scenarios
    assert result.manifest.networks[0].fingerprint == stored.networks[0].fingerprint
    assert result.overall["sensitivity"].iloc[0] == 1


def test_alert():
    layer = Tensor(np.full((2, 2, 1), 2, np.int8))
    found = harness.Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0), (layer,))
    alert = Alert.read(SAMPLES / "alert.npz")
    assert alert.probability(found, np.zeros((4, 4, 3))) == pytest.approx(1 / (1 + np.exp(-1)))
    assert (alert.fitted_on, alert.meaning.classes) == ({"episode"}, ("stop",))


def test_history():
    assert (
        read_history(SAMPLES / "history.jsonl").set_index("metric")["value"]["sensitivity"] == 0.5
    )
