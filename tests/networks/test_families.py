"""Each family of detectors, and each way in which its exporters write it."""

import numpy as np
import onnx
import pytest

from harness.core.errors import InputError
from harness.networks.catalog import load_networks
from harness.runner.diagnoses import assumptions
from tests.networks.tiny_models import (
    SIDE,
    Tflite,
    constant_onnx,
    found,
    ncnn_folder,
    onnx_model,
    plain,
    yolo_table,
)

NAMES = {0: "a", 1: "b"}
ULTRALYTICS = {"task": "detect", "names": NAMES}
GREY = plain(153, SIDE, SIDE)


@pytest.mark.parametrize(
    ("model", "confidence"),
    [
        ("yolo-int8-input-scale/m.tflite", 0.6),
        ("nms-export-refused/m.tflite", None),
        ("nms-export-refused/m.onnx", None),
        ("onnx-dynamic-imgsz/m.onnx", None),
    ],
)
def test_exports_that_other_tools_misread(real, model, confidence):
    (network,) = load_networks([real.parent / "cases" / model])
    detections = network.open().detector.detect(GREY)
    assert detections.boxes.round().tolist() == [[8, 8, 24, 24]]
    if confidence:
        assert detections.confidences == pytest.approx([confidence], abs=0.005)


@pytest.mark.parametrize("exporter", [ULTRALYTICS, {"names": NAMES}])
@pytest.mark.parametrize(
    ("dtype", "quantization"),
    [
        ("int8", (0.0187, -14)),
        ("uint8", (0.0187, 114)),
        ("int8", (1 / 255, -128)),
        ("int16", (1 / 32767, 0)),
    ],
)
def test_a_quantized_yolo_is_fed_zero_to_one_whatever_its_scale(
    tmp_path, dtype, quantization, exporter
):
    table, red = yolo_table().T, np.zeros((6, 21, 3))
    table[4:], red[5, 5, 0] = 0, 1
    net = Tflite(dtype, quantization=quantization)
    (network,) = load_networks([net.save(tmp_path / "m.tflite", [net.head(table, red)], exporter)])
    assert network.open().detector.detect(GREY).confidences == pytest.approx([0.6], abs=0.01)


def test_a_quantized_input_with_an_unknown_range_is_asked_about(tmp_path, load):
    net = Tflite("int8", quantization=(0.0187, -14))
    model = net.save(tmp_path / "m.tflite", [net.head([[0] * 4]), net.head([[0.9, 0.1]])])
    options = {"levels": [[32, [16]]], "variances": [1] * 4}
    with pytest.raises(InputError, match=r"`preprocessing\.mean`"):
        load(model, classes=["a", "b"], decoding={"options": options})


def padded(*rows):
    return np.pad(np.reshape(rows, (-1, 6)).astype(float), ((0, 300 - len(rows)), (0, 0)))


@pytest.mark.parametrize("exporter", [{"end2end": True}, {"args": {"nms": True}}, {}])
def test_300_rows_at_320_by_192_are_not_a_raw_yolo(tmp_path, exporter):
    outputs = {"output0": padded([8, 16, 24, 48, 0.9, 1])}
    model = constant_onnx(tmp_path / "m.onnx", outputs, (1, 3, 192, 320), **ULTRALYTICS | exporter)
    assert found(load_networks([model])[0], plain(0, 320, 192)) == [("b", 0.9, 8, 16, 24, 48)]


def test_an_export_that_finds_nothing_in_the_trial_has_its_exporters_units(tmp_path):
    exporter, net = ULTRALYTICS | {"args": {"nms": True}}, Tflite()
    models = [
        constant_onnx(tmp_path / "a.onnx", {"output0": padded()}, **exporter),
        net.save(tmp_path / "b.tflite", [net.head(padded())], exporter),
    ]
    assert [one.card.decoding.options["units"] for one in load_networks(models)] == [
        "pixels",
        "shares",
    ]


QUERIES = np.tile([0.5, 0.25, 0.25, 0.125, 0.01, 0.01], (300, 1))
QUERIES[0, 5] = 0.9
RANKED = np.column_stack([QUERIES[:, [0, 1, 2, 3, 5]], np.ones(300)])
LOGITS = np.log(QUERIES[:, 4:] / (1 - QUERIES[:, 4:]))


@pytest.mark.parametrize(
    ("outputs", "more"),
    [
        ({"output0": RANKED}, ULTRALYTICS | {"head": "RTDETRDecoder", "end2end": True}),
        ({"output0": RANKED}, {}),
        ({"output0": QUERIES}, ULTRALYTICS | {"description": "Ultralytics rtdetr-l model"}),
        ({"output0": QUERIES}, {}),
        ({"logits": LOGITS, "pred_boxes": QUERIES[:, :4]}, {}),
        ({"x": [1, 0], "y": [[12.0, 6, 20, 10]] * 2, "z": [0.9, 0.01]}, {"takes_size": True}),
    ],
)
def test_every_form_of_detr_gives_one_box_in_a_stretched_image(tmp_path, load, outputs, more):
    network = load(constant_onnx(tmp_path / "m.onnx", outputs, **more), classes=["a", "b"])
    assert found(network, plain(0, 128, 64)) == [("b", 0.9, 48, 12, 80, 20)]


@pytest.mark.parametrize("options", [{}, {"objectness": True, "units": "pixels"}])
def test_yolox_is_offsets_from_a_grid_in_an_image_at_the_top_left(tmp_path, load, options):
    table = np.zeros((21, 7))
    table[:, :4] = np.random.default_rng(0).uniform(-0.5, 1.5, (21, 4))
    table[5] = 0.5, 0.5, 0, np.log(0.5), 1, 0, 0.8
    model = constant_onnx(tmp_path / "m.onnx", {"output": table})
    network = load(model, classes=["a", "b"], decoding={"options": options})
    assert found(network, plain(0, 64, 32)) == [("b", 0.8, 16, 20, 32, 28)]
    prepared = network.open().detector.prepare(plain((1, 2, 3), 64, 32))
    assert (prepared[0, 0].tolist(), prepared[-1, 0].tolist()) == ([3, 2, 1], [114] * 3)


@pytest.mark.parametrize(("cells", "shift"), [(84, 4), (85, 0)])
def test_nanodet_in_one_output_and_nanodet_plus(tmp_path, load, cells, shift):
    table = np.hstack([np.zeros((cells, 2)), np.random.default_rng(0).normal(size=(cells, 32))])
    table[27, 1], table[27, 2:] = 0.8, 50 * np.eye(8)[[1, 2, 3, 1]].ravel()
    model = constant_onnx(tmp_path / "m.onnx", {"output": table}, (1, 3, 64, 64))
    box = np.add([16, 8, 48, 32], shift)
    assert found(load(model, classes=["a", "b"]), plain(0)) == [("b", 0.8, *box)]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("classes", [["a", "b"], ["background", "a", "b"]])
def test_fomo_joins_touching_cells_and_is_matched_by_points(tmp_path, load, channels, classes):
    heat = np.zeros((4, 4, 3))
    heat[0, 0, 1], heat[1, 1, 1], heat[1, 2, 1], heat[3, 3, 1], heat[0, 2, 2] = (
        0.6,
        0.9,
        0.3,
        0.2,
        0.7,
    )
    heat[..., 0] = 1 - heat.sum(axis=2)
    model = constant_onnx(tmp_path / "m.onnx", {"map": heat}, (1, SIDE, SIDE, channels))
    network = load(model, classes=classes)
    assert network.matching == "point"
    assert found(network, plain(0)) == [
        ("a", 0.9, 0, 0, 32, 32),
        ("b", 0.7, 32, 0, 48, 16),
        ("a", 0.2, 48, 48, 64, 64),
    ]


def test_an_ultralytics_ncnn_folder_needs_nothing(tmp_path):
    pytest.importorskip("ncnn")
    table = yolo_table().T
    table[:4] *= SIDE
    folder = ncnn_folder(tmp_path / "best_ncnn_model", table, imgsz=[SIDE, SIDE], **ULTRALYTICS)
    (network,) = load_networks([folder])
    assert (network.name, network.card.runtime) == ("best_ncnn_model", "ncnn")
    assert found(network, plain((255, 0, 0))) == [("b", 0.8, 16, 16, 32, 32)]
    assert set(network.files) == set(folder.iterdir())
    weights = folder / "model.ncnn.bin"
    weights.write_bytes(weights.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"\.bin file is cut short"):
        load_networks([folder])


def test_onnx_weights_in_a_file_of_their_own(tmp_path):
    table = yolo_table().T
    path = onnx_model(tmp_path / "m.onnx", (table, 0 * table), names=["a", "b"])
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, location="m.data", size_threshold=99
    )
    assert found(load_networks([path])[0], GREY) == [("b", 0.8, 8, 8, 16, 16)]
    (tmp_path / "m.data").unlink()
    with pytest.raises(InputError, match=r"weights are in .*m\.data"):
        load_networks([path])


def test_a_model_for_another_task_is_refused(tmp_path):
    model = constant_onnx(
        tmp_path / "m.onnx", {"output0": yolo_table().T}, task="obb", names={0: "a"}
    )
    with pytest.raises(InputError, match="its task is 'obb'"):
        load_networks([model])


def test_what_was_assumed_is_told_with_its_source(tmp_path):
    model = constant_onnx(tmp_path / "m.onnx", {"output0": yolo_table().T}, **ULTRALYTICS)
    told = assumptions(load_networks([model])[0])
    assert "mean 0 and std 255 (Ultralytics YOLO's rule)" in told
    assert "`preprocessing.channels`" in told
