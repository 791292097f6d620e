"""The robot's code on emulated ARM. Its times mean nothing, so only its answers are judged."""

import json
import os
import subprocess
from functools import cache

import cv2
import numpy as np
import pytest

import harness
from harness.core.boxes import iou
from tests.servers import robot_server

APART = {"PYTHONPATH": ""}  # so that only what the manual installed can be imported
COCO = "yolov8n_coco_int8/labels.txt"
MODELS = {
    "ssd-tflite": ("ssd_v1_coco_uint8/detect.tflite", "ssd_v1_coco_uint8/labelmap.txt"),
    "yolo-tflite": ("yolo26n_320/yolo26n_320_int8.tflite", COCO),
    "nanodet-onnx": ("nanodet_m/nanodet_m_320.onnx", COCO),
    "nanodet-ncnn": ("nanodet_m/nanodet_m.param", COCO),
}
CONFIDENCE = 0.3  # low enough that each model finds some cars
SEE = """
import json, sys, cv2
from harness.robot import Group
group = Group(sys.argv[1])
print(json.dumps([group.see(cv2.imread(path)[..., ::-1]) for path in sys.argv[2:]]))
"""


# The tolerance that docs/robot.md states, and that every --device run checks.
LEAST_IOU, CONFIDENCE_SLACK, ALERT_SLACK = 0.5, 0.15, 0.25
# Rounding can change which of two close boxes survives, or which comes last in a list of ten.
MOST_UNMATCHED = 0.05


def test_the_manuals_install_serves_a_device_run(system, arm_python, scenario, tmp_path):
    with robot_server(python=arm_python, cwd=tmp_path, env=APART) as server:
        how = {"networks": "signs-0.25", "workers": 1, "out": tmp_path / "out"}
        result = harness.run(scenario, device=server.address, **how)
    timing = result.manifest.timing
    assert not result.broken
    assert timing["system"] == ("Linux armv7l" if system.endswith("32") else "Linux aarch64")
    assert set(result.latency["network"]) == {"signs-0.25"}
    agreement = timing["agreement"]["signs-0.25"]
    assert agreement["detections"] > 0
    assert agreement["unmatched"] == 0
    assert agreement["alert_gap"] <= ALERT_SLACK


@pytest.fixture(scope="session")
def benchmarked(real, tmp_path_factory):
    """Fits an alert for a kind of model, benchmarks it on a few photos, and bundles it."""
    photos = tmp_path_factory.mktemp("photos")
    day = sorted((real / "data/streets/day").glob("*.jpeg"))
    busiest = sorted(day, key=lambda path: -path.with_suffix(".txt").read_text().count("\n"))
    for number, path in enumerate(busiest[:200:40]):
        # Mirrored, since a run leaves out the very photos that its alert was fitted on.
        cv2.imwrite(photos / f"{number}.png", cv2.flip(cv2.imread(path), 1))

    @cache
    def benchmark(kind):
        folder = tmp_path_factory.mktemp(kind)
        model, labels = (real / "models" / name for name in MODELS[kind])
        network = {"labels": labels, "confidence": CONFIDENCE}
        job = network | {"networks": model, "classes": "car,bus", "latency": False}
        fitted = harness.fit_alert(real / "data/streets/day", out=folder, **job)
        alert = {"alerts": fitted["file"].iloc[0]}
        result = harness.run(photos, out=folder / "result", **job, **alert)
        bundle = harness.bundle(model, folder / "bundle", **network, **alert)
        return result, bundle, sorted(photos.glob("*.png"))

    return benchmark


def confidence_gap(own, others):
    """To the nearest detection of the same class in the same place."""
    _, label, confidence, box = own
    alike = [one for one in others if iou(np.array(box), np.array(one[3])) >= LEAST_IOU]
    return min((abs(confidence - one[2]) for one in alike if one[1] == label), default=np.inf)


@pytest.mark.parametrize("kind", MODELS)
def test_a_bundle_gives_the_benchmarks_answers(system, arm_python, benchmarked, kind, tmp_path):
    if system.endswith("32") and not kind.endswith("tflite"):
        pytest.skip("the manual installs only a TFLite runtime on a 32-bit system")
    if system.endswith("32") and kind == "yolo-tflite":
        pytest.skip("without XNNPACK its confidences move by up to 0.18, as docs/robot.md says")
    result, bundle, photos = benchmarked(kind)
    command = [arm_python, "-c", SEE, bundle, *photos]
    views = json.loads(subprocess.check_output(command, cwd=tmp_path, env=os.environ | APART))

    (name,), gaps, alert_gaps = result.networks, [], []
    for row, (on_robot, _, alerts) in enumerate(views):
        stored = result.detections[result.detections["row"] == row].itertuples()
        on_host = [
            ("", one.label, one.confidence, (one.x1, one.y1, one.x2, one.y2)) for one in stored
        ]
        gaps += [confidence_gap(one, on_host) for one in on_robot]
        # One that only just reaches the threshold on the host may fall short on the robot.
        sure = [one for one in on_host if one[2] >= CONFIDENCE + CONFIDENCE_SLACK]
        gaps += [confidence_gap(one, on_robot) for one in sure]
        alert_gaps.append(abs(alerts[name] - result.frames["alert"].iloc[row]))
    matched = [gap for gap in gaps if gap <= CONFIDENCE_SLACK]
    print(f"{system}, {kind}: {len(matched)} of {len(gaps)} match, within {max(matched):.2g}")
    print(f"The alert is within {max(alert_gaps):.2g}")
    assert len(gaps) >= 10
    assert len(matched) >= (1 - MOST_UNMATCHED) * len(gaps)
    assert max(alert_gaps) <= ALERT_SLACK
    if kind.endswith("onnx"):  # it is float32 on every processor, so it must agree closely
        assert max(*gaps, *alert_gaps) < 1e-4
