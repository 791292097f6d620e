"""A list of trained frames at format version 1 names the same photos for ever."""

import shutil

import cv2
import numpy as np

import harness
from harness.core.files import NETWORKS

STORED = '{"format_version": 1, "models": ["signs-0.25.tflite"], "frames": ["62361e72a950"]}'


def test_a_run_on_a_trained_photo_says_so(tmp_path):
    network = shutil.copytree(NETWORKS / "signs-0.25", tmp_path / "mine")
    (network / "trained-frames.json").write_text(STORED)
    (tmp_path / "photos").mkdir()
    for level in (10, 200):
        cv2.imwrite(str(tmp_path / f"photos/{level}.png"), np.full((24, 32, 3), level, np.uint8))
    result = harness.run(tmp_path / "photos", networks=network, latency=False, out=tmp_path / "out")
    assert any("was trained on 1 of these 2 frames" in note for note in result.manifest.notes)
