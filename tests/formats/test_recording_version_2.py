"""An outdoor recording, at format version 2, opens whole for ever. Never rewrite the sample."""

from pathlib import Path

import pytest

from harness.sources.recording import read_recording


def test_recording():
    (source,) = read_recording(Path(__file__).parent / "v2" / "outdoor.eyerec")
    (frame,) = source.clips[0].frames()
    (car,) = frame.info.truth
    assert (source.classes, car.label, car.distance_m) == (("car",), "car", pytest.approx(80, 1e-4))
    assert (frame.image.shape, frame.world_scale) == ((48, 48, 3), 40)
    assert (frame.depth[24, 24], frame.depth.max()) == (80_000, 1e6)
