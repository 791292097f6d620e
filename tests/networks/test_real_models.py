"""Other people's detectors, untouched."""

import json
from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.core.boxes import iou
from harness.core.errors import InputError
from harness.inference.anchors import multiscale_anchors, ssd_anchors
from harness.inference.model import ModelDetector
from harness.networks.catalog import load_networks
from harness.networks.graph import Graph
from harness.sources.catalog import open_sources
from tests.sources.datasets.writers import frames_of

SSD = "models/ssd_v1_coco_uint8/detect.tflite"
FPN = "models/tf2_fpnlite_trafficlight_int8/metadata/detect_quant.tflite"
MEDIAPIPE = "models/mediapipe_modelmaker_int8/model_int8_qat.tflite"
YOLO = "models/yolov8n_coco_int8/yolov8n_int8.tflite"
VAL = "data/tiny_coco/annotations/instances_val2017.json"


def test_the_stock_ssd_with_each_label_file_and_each_fault(real, tmp_path):
    folder = (real / SSD).parent
    files = ("labelmap.txt", "COCO_labels.txt", "coral_labels/coco_labels.txt")
    cards = {f"good{n}": {"labels": str(folder / file)} for n, file in enumerate(files)}
    cards["shifted"] = {"classes": (folder / files[0]).read_text().splitlines()[:90]}
    cards["bgr"] = cards["good0"] | {"preprocessing": {"channels": "bgr"}}
    for name, card in cards.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(card | {"model": str(real / SSD)}))
    result = harness.run(
        real / VAL,
        networks=str(tmp_path / "*.json"),
        latency=False,
        workers=1,
        out=tmp_path / "out",
    )
    assert result.overall["ap50"].filter(like="good").between(0.31, 0.34).tolist() == [True] * 3

    def named_for(fault):
        return [note.partition(":")[0] for note in result.manifest.notes if fault in note]

    assert named_for("labels look shifted by 1") == named_for("labels look") == ["shifted"]
    assert named_for("channels look swapped") == ["bgr"]
    assert "good0" in named_for("cap of 10 boxes")


def test_toys_that_suit_swapped_colours_raise_no_doubt(real, tmp_path):
    labels = (real / SSD).with_name("labelmap.txt")
    result = harness.run(
        real / "data/deeppicar_voc",
        networks=real / SSD,
        labels=labels,
        latency=False,
        workers=1,
        out=tmp_path,
    )
    assert not [note for note in result.manifest.notes if " look " in note]


def test_the_stock_ssd_on_kitti_in_fog(real, eyechart, tmp_path):
    eyechart(
        *(
            "run",
            real / "data/kitti_tiny",
            "-n",
            real / SSD,
            "--labels",
            (real / SSD).with_name("labelmap.txt"),
        ),
        *("--classes", "person,car", "--map", "Pedestrian=person", "--conditions", "clean,fog:5"),
        *("--no-latency", "--workers", 1, "--out", "out"),
    )
    result = harness.load(tmp_path / "out")
    clean, fog = result.by("condition")["ap50"]
    assert clean > fog
    assert clean > 0.1
    assert not [note for note in result.manifest.notes if " look " in note]


@pytest.mark.parametrize(
    ("model", "first_class", "last_layer"),
    [
        (FPN, "crosswalk", (10, 10, 1280)),
        (MEDIAPIPE, None, (8, 8, 960)),
        (YOLO, "person", (20, 20, 256)),
    ],
)
def test_embedded_labels_and_a_tap_that_changes_no_detection(real, model, first_class, last_layer):
    (network,) = load_networks([real / model])
    image = frames_of(real / "data/bdd100k_vis4d/detect")[0].image
    tapped = network.open().detector.detect(image)
    untouched = ModelDetector(
        replace(network.card, features=()), (real / model).read_bytes()
    ).detect(image)
    assert (network.classes[0], tapped.features[-1].values.shape) == (first_class, last_layer)
    assert len(tapped)
    assert np.array_equal(tapped.boxes, untouched.boxes)
    assert np.array_equal(tapped.confidences, untouched.confidences)


def test_yolov8_finds_what_people_labelled(real):
    (network,) = load_networks([real / YOLO])
    detector, right = network.open().detector, []
    for frame in open_sources(real / "data/coco128_val_yolo")[0].clips[0].frames():
        sure = detector.detect(frame.image).above(0.7)
        for box, label in zip(sure.boxes, sure.labels, strict=True):
            same = [one[1:5] for one in frame.info.truth if one.label == network.classes[label]]
            right.append(iou(box, np.reshape(same, (-1, 4))).max(initial=0) > 0.7)
    assert len(right) > 10
    assert np.mean(right) > 0.85


def test_generated_anchors_are_those_inside_real_models(real):
    generated = {
        SSD: ssd_anchors(300, 300),
        FPN: multiscale_anchors(320, 320),
    }
    for model, anchors in generated.items():
        graph = Graph(real / model, (real / model).read_bytes())
        tensor = graph.tensor(graph.custom_operator("TFLite_Detection_PostProcess").inputs[2])
        values, steps = graph.model.Buffers(tensor.Buffer()).DataAsNumpy(), tensor.Quantization()
        inside = values.view(np.float32)
        if tensor.Type():
            inside = (values.astype(int) - steps.ZeroPoint(0)) * steps.Scale(0)
        assert np.abs(inside.reshape(-1, 4)[:, [1, 0, 3, 2]] - [*anchors]).max() < 0.004


def test_an_edge_tpu_file_is_refused_with_the_cause(real):
    with pytest.raises(InputError, match="compiled for an Edge TPU"):
        load_networks([real / "models/edgetpu_compiled_unloadable/detect.tflite"])
