"""Models that come with no card, or with part of one."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pytest

import harness
from harness.core.errors import InputError
from harness.core.files import NETWORKS
from harness.networks.catalog import load_networks, read_card
from tests.networks.tiny_models import (
    SIDE,
    colour_model,
    found,
    onnx_model,
    plain,
    tflite_model,
    yolo_table,
)

COLOURS = ["red", "green", "blue"]
RED, BLUE = plain((255, 0, 0)), plain((0, 0, 255))
BOX = (8, 16, 24, 48)
UNIT_RANGE = {"mean": 0, "std": 255}


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float32"])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1)])
def test_a_postprocess_model_needs_only_labels(tmp_path, dtype, order):
    model = colour_model(tmp_path / "detect.tflite", dtype=dtype, order=order)
    (tmp_path / "labels.txt").write_text("???\nred\ngreen\nblue\n")
    (network,) = load_networks([model], tmp_path / "labels.txt")
    assert found(network, RED) == [("red", 0.9, *BOX)]
    assert found(network, plain((0, 0, 191))) == [("blue", 0.4, *BOX)]
    (layer,) = network.open().detector.detect(RED).features
    assert layer.real().ravel() == pytest.approx([1, -1, -1], abs=0.01)


def test_what_a_model_does_not_say_is_asked_for_by_name(tmp_path, load):
    model = colour_model(tmp_path / "m.tflite", dtype="float32", backbone="resnet")
    with pytest.raises(InputError, match=r"`preprocessing.mean`.* in a card, .*m\.json"):
        load_networks([model])
    with pytest.raises(InputError, match=r"does not name its 3 classes.*--labels"):
        load(model, preprocessing=UNIT_RANGE)
    network = load(model, classes=COLOURS, preprocessing=UNIT_RANGE | {"channels": "bgr"})
    assert found(network, plain((128, 0, 0))) == [("blue", 0.5, *BOX)]


def test_inspect_shows_the_rest_of_a_model_that_lacks_labels(tmp_path):
    facts = harness.inspect(colour_model(tmp_path / "m.tflite"))
    assert (facts["decoding"]["kind"], facts["most_boxes"]) == ("postprocess", 10)
    assert "--labels" in facts["needs"]


def test_a_card_names_another_feature_layer_without_changing_detections(tmp_path, load):
    model = colour_model(tmp_path / "m.tflite")
    tapped, bare = (load(model, classes=COLOURS, features=layers) for layers in ("pool", []))
    assert found(tapped, BLUE) == found(bare, BLUE) != []
    assert (tapped.card.features, bare.card.features) == ((4,), ())


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ({"preprocesing": {}}, "Did you mean 'preprocessing'"),
        ({"preprocessing": {"chanels": "bgr"}}, "preprocessing: unknown key 'chanels'"),
        ({"preprocessing": {"mean": 0}}, "both mean and std"),
        ({"preprocessing": {"mean": 0, "std": 0}}, "std: .*greater than 0"),
        ({"preprocessing": {"width": 300}}, "input is 32×32"),
        ({"decoding": {"options": {"max_detection": 20}}}, "Did you mean 'max_detections'"),
        ({"decoding": {"options": {"logits": True}}}, "unknown postprocess option 'logits'"),
        ({"features": "lsat"}, "0 layers are called 'lsat'.*mobilenet/last"),
        ({"features": [0]}, "output 0 is no layer"),
        ({"classes": ["red"]}, "has 1 rows, but the model has 3"),
        ({"confidence": 70}, "confidence"),
        ({"runtime": "opencv"}, "opencv runs only .onnx"),
        ({"runtime": "tensorrt"}, "runtime: expected"),
        ({"format_version": 2}, "Upgrade eyechart"),
    ],
)
def test_a_wrong_card_is_refused_with_the_cause(tmp_path, load, card, cause):
    with pytest.raises(InputError, match=cause):
        load(colour_model(tmp_path / "m.tflite"), **{"classes": COLOURS} | card)


def test_a_folder_holds_several_cards_each_with_its_alert(tmp_path):
    model = colour_model(tmp_path / "m.tflite")
    (tmp_path / "labels.txt").write_text("a\nb\nc")
    (tmp_path / "card.json").write_text(
        '{"labels": "labels.txt", "preprocessing": {"channels": "bgr"}}'
    )
    (tmp_path / "other.json").write_text(json.dumps({"classes": COLOURS}))
    first, other = load_networks([tmp_path, tmp_path / "other.json"])
    assert [(one.name, one.alert_file.name) for one in (first, other)] == [
        ("m", "alert.npz"),
        ("other", "other.alert.npz"),
    ]
    # Naming the model, even with other labels, does not lose the card beside it.
    assert load_networks([model], tmp_path / "labels.txt")[0].fingerprint == first.fingerprint


def test_a_shipped_card_reads_as_it_was_written_and_can_be_inferred_again(tmp_path, load):
    folder = NETWORKS / "signs-0.25"
    written, card = json.loads((folder / "card.json").read_text()), read_card(folder / "card.json")
    assert json.loads(json.dumps(asdict(card))) == written | {"runtime": None, "output_names": []}
    model = Path(shutil.copy(folder / card.model, tmp_path))
    inferred = load(model, classes=card.classes, decoding={"options": card.decoding.options})
    assert inferred.fingerprint == card.fingerprint(model.read_bytes())


@pytest.mark.parametrize("unit", [1, SIDE])
@pytest.mark.parametrize("objectness", [False, True])
def test_yolo_outputs_are_recognised_and_letterboxed(tmp_path, load, unit, objectness):
    table = yolo_table(3, True) if objectness else yolo_table()
    table[:, :4] *= unit
    model = tflite_model(
        tmp_path / "y.tflite",
        table if objectness else table.T,
        embedded={"names": {"0": "a", "1": "b"}},
    )
    gain = 0.5 if objectness else 1
    best, second = ("b", 0.8 * gain, 32, 0, 64, 32), ("a", 0.4 * gain, 32, 0, 64, 32)
    network = load_networks([model])[0]
    assert found(network, plain(0, 128, 64)) == [best]
    assert network.nms_iou == (0.45 if objectness else 0.7)
    both = load(model, decoding={"options": {"multi_label": True}})
    assert found(both, plain(0, 128, 64)) == [best, second]


def test_a_yolo_with_its_own_suppression_is_recognised(tmp_path):
    rows = [[4, 8, 12, 24, 0.9, 1], *[[0, 0, 9, 9, 0, 0]] * 9]
    model = tflite_model(tmp_path / "y.tflite", rows, embedded={"names": ["a", "b"]})
    assert found(load_networks([model])[0], RED) == [("b", 0.9, *BOX)]


def test_outputs_that_could_mean_two_things_are_not_guessed(tmp_path, load):
    corners = yolo_table()
    corners[:, 2:4] += corners[:, :2]
    for table, key in (
        (np.pad(yolo_table(1, True), ((0, 0), (0, 1))), "options.objectness"),
        (corners.T, "options.units"),
        (np.ones((7, 9)), "kind"),
    ):
        with pytest.raises(InputError, match=f"`decoding.{key}`"):
            load(tflite_model(tmp_path / "y.tflite", table), classes=["a", "b"])


def test_raw_ssd_outputs_take_anchors_from_a_card_and_the_background_hides_nothing(tmp_path, load):
    offsets, scores = [[0, -2.5, 0, 0], [0, -2.5, 0, 0]], [[0.9, 0], [0.2, 0.8]]
    model = tflite_model(tmp_path / "s.tflite", scores, offsets, dtype="uint8")
    options = {"anchors": [[0.375, 0.5, 0.25, 0.5]] * 2, "order": "yx", "variances": [0.2] * 4}
    for key in options:
        rest = {name: value for name, value in options.items() if name != key}
        with pytest.raises(InputError, match=key):
            load(model, classes=["background", "a"], decoding={"options": rest})
    network = load(model, classes=["background", "a"], decoding={"options": options})
    assert found(network, RED) == [("a", 0.8, *BOX)]
    with pytest.raises(InputError, match=r"scores are \[2, 2\], but the card's anchors"):
        load(model, classes=["background", "a"], decoding={"options": {"ssd_anchors": {}}})


@pytest.mark.parametrize("runtime", [None, "opencv"])
def test_onnx_runs_on_either_runtime_with_features(tmp_path, load, runtime):
    model = onnx_model(tmp_path / "n.onnx", ([[0] * 4], [[0] * 4]), ([[0, -9]], [[2.2, 0]]))
    options = {"levels": [[32, [16]]], "variances": [1] * 4, "logits": True}
    network = load(
        model,
        classes=["a", "b"],
        preprocessing={"mean": 127.5, "std": 127.5},
        decoding={"options": options},
        features="halved",
        runtime=runtime,
    )
    assert network.runtime.split()[0] == ("opencv-dnn" if runtime else "onnxruntime")
    assert (found(network, RED), found(network, BLUE)) == (
        [("a", 0.9, 16, 16, 48, 48)],
        [("a", 0.1, 16, 16, 48, 48)],
    )
    before = cv2.getNumThreads()
    (layer,) = network.open(3).detector.detect(RED).features
    assert cv2.getNumThreads() == (3 if runtime else before)
    cv2.setNumThreads(before)
    assert layer.values.shape == (16, 16, 3)
    assert layer.values[3, 5] == pytest.approx([1, -1, -1])


def test_an_onnx_yolo_needs_nothing(tmp_path):
    table = yolo_table().T
    model = onnx_model(tmp_path / "y.onnx", (table, 0 * table), names=["a", "b"])
    assert found(load_networks([model])[0], RED)[0] == ("b", 0.8, 16, 16, 32, 32)
    assert harness.inspect(model)["inferred"]["classes"] == "embedded metadata"


@pytest.mark.parametrize("suffix", [".tflite", ".onnx"])
def test_a_damaged_model_is_refused(tmp_path, load, suffix):
    table, path = yolo_table().T, tmp_path / f"m{suffix}"
    whole = (
        onnx_model(path, (table, table)) if suffix == ".onnx" else tflite_model(path, table)
    ).read_bytes()
    for content in (b"", b"<html>", *(whole[: len(whole) * n // 8] for n in range(1, 8))):
        path.write_bytes(content)
        with pytest.raises(InputError, match=path.name):
            load(path, classes=["a", "b"])
    path.write_bytes(b"version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="git lfs pull"):
        load(path)
