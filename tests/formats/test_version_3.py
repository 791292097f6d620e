"""An alert written at format version 3 gives the same answer for ever. Never rewrite the sample."""

from pathlib import Path

import numpy as np
import pytest

import harness
from harness.alert.model import Alert


def test_alert():
    y, x, channel = np.ogrid[:240, :320, :3]
    image = (60 + (x // 23 * 37 + y // 17 * 53 + channel * 71) % 150).astype(np.uint8)
    boxes = np.array([[200, 80, 230, 112], [40, 95, 54, 110], [202, 82, 230, 110]], np.float32)
    found = harness.Detections(boxes, np.array([0.99, 0.8, 0.3]), np.array([0, 3, 5]))
    alert = Alert.read(Path(__file__).parent / "v3" / "alert.npz")
    assert alert.probability(found, image) == pytest.approx(0.2811, abs=1e-3)
    assert (alert.features, len(alert.fitted_on)) == ("reliability+picture", 40)
