"""A bundle gives on the robot what the benchmark gave."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import harness
from harness.alert.features import FEATURE_SETS, AlertInputs
from harness.alert.model import Classifier
from harness.cli.app import app
from harness.core.errors import InputError
from harness.networks.catalog import load_networks
from harness.robot import Group
from tests.networks.tiny_models import colour_model, plain

COCO = "yolov8n_coco_int8/labels.txt"
CONFIDENCE = 0.1


def alert_for(network, image):
    """With made-up weights, on the last layer where the network has one."""
    alert = load_networks(["signs-0.25"])[0].alert
    features = "mean_max_std" if network.card.features else "doubts"
    found = network.open().read(image).detections
    count = len(FEATURE_SETS[features](AlertInputs(found, image, CONFIDENCE, None, None)))
    weights = np.random.default_rng(0).normal(0, 0.1 / count, (count, 1))
    return replace(
        alert,
        network=network.fingerprint,
        meaning=replace(alert.meaning, confidence=CONFIDENCE),
        features=features,
        classifier=Classifier(((weights, np.zeros(1)),)),
        auxiliary=None,
        boxes=None,
    )


@pytest.mark.parametrize(
    ("model", "labels", "runtime"),
    [
        ("ssd_v1_coco_uint8/detect.tflite", "ssd_v1_coco_uint8/labelmap.txt", None),
        ("mediapipe_modelmaker_int8/model_int8_qat.tflite", None, None),
        ("yolov8n_full_integer/yolov8n_full_integer_quant.tflite", None, None),
        ("yolo26n_320/yolo26n_320_int8.tflite", None, None),
        ("fomo_faces/fomo_face_detection.tflite", "fomo_faces/fomo_face_detection.txt", None),
        ("yolox_nano/yolox_nano.onnx", COCO, None),
        ("deimv2_atto/deimv2_hgnetv2_atto_coco.onnx", COCO, None),
        ("nanodet_m/nanodet_m_320.onnx", COCO, "opencv"),
        ("nanodet_m/nanodet_m.param", COCO, "ncnn"),
    ],
)
def test_every_runtime_and_family(real, tmp_path, model, labels, runtime):
    if runtime == "ncnn":
        pytest.importorskip("ncnn")
    photo = sorted((real / "data/coco128_val_yolo").rglob("*.jpg"))[1]
    image = cv2.imread(str(photo))[..., ::-1].copy()
    labels = labels and str(real / "models" / labels)
    card = {"model": str(real / "models" / model), "runtime": runtime, "labels": labels}
    (tmp_path / "mine.json").write_text(json.dumps(card))
    (network,) = load_networks([tmp_path / "mine.json"])
    alert = alert_for(network, image)
    alert.write(tmp_path / "fitted.npz")
    reading = replace(network, alert=alert).open().read(image)
    expected = reading.detections.above(CONFIDENCE)

    options = {"confidence": CONFIDENCE, "alerts": tmp_path / "fitted.npz"}
    view = Group(harness.bundle(tmp_path / "mine.json", tmp_path / "bundle", **options)).see(image)
    assert len(expected)
    assert [one.box for one in view.detections] == list(map(tuple, expected.boxes.tolist()))
    assert [one.label for one in view.detections] == [network.classes[n] for n in expected.labels]
    assert view.alerts == {network.name: reading.alert}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    colour_model(tmp_path / "m.tflite")
    Path("labels.txt").write_text("red\ngreen\nblue")


def test_the_command_takes_the_projects_labels_and_threshold(here):
    Path("eyechart.toml").write_text('labels = "labels.txt"\nconfidence = 0.3')
    done = CliRunner().invoke(app, ["bundle", "m.tflite", "--out", "out"])
    assert "m at confidence 0.3, with no alert" in done.output
    assert [one.label for one in Group("out").see(plain((0, 0, 191))).detections] == ["blue"]


def test_an_alert_is_never_sent_for_another_threshold_nor_left_behind(here):
    assert Group(harness.bundle("signs-0.25", "out")).see(plain(0)).alerts
    with pytest.raises(InputError, match=r"alert fit .* --confidence 0\.4"):
        harness.bundle("signs-0.25", "out", confidence=0.4, overwrite=True)
    harness.bundle("signs-0.25", "out", confidence=0.4, use_alerts=False, overwrite=True)
    assert Group("out").see(plain(0)).alerts == {}


def test_a_bundle_never_replaces_what_it_is_made_from(here):
    with pytest.raises(InputError, match="input"):
        harness.bundle("m.tflite", ".", labels="labels.txt", overwrite=True)


def test_the_robot_says_how_to_get_a_bundle(here):
    with pytest.raises(InputError, match="eyechart bundle"):
        Group("m.tflite")
    Path("card.json").write_text('{"model": "m.tflite", "labels": "labels.txt"}')
    with pytest.raises(InputError, match="eyechart bundle"):
        Group(".")


def test_a_bundle_with_a_builtins_name_does_not_lose_to_it(here):
    folder = harness.bundle("m.tflite", "signs-0.25", labels="labels.txt")
    assert Group(folder, "builtin:signs-0.25").active == ["m", "signs-0.25"]
    with pytest.raises(InputError, match=r"\./signs-0\.25"):
        Group("signs-0.25")
