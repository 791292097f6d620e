"""Real models, against the steps that their makers' own inference code takes.

Each reference calls the runtime itself and is written for plainness, a box at a time.
"""

import cv2
import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

from harness.core.boxes import iou
from harness.core.errors import InputError
from harness.networks.catalog import load_networks

CONFIDENCE = 0.3
COCO = "models/yolov8n_coco_int8/labels.txt"


def run_onnx(path, image, **more):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    planes = image.transpose(2, 0, 1)[None].astype(np.float32)
    return [one[0] for one in session.run(None, {session.get_inputs()[0].name: planes} | more)]


def suppressed(rows, threshold):
    """Each row is a box's corners, its confidence and its class."""
    kept = []
    for row in sorted(rows, key=lambda row: -row[4]):
        rivals = [one[:4] for one in kept if one[5] == row[5]]
        if not rivals or iou(np.array(row[:4]), np.array(rivals)).max() <= threshold:
            kept.append(row)
    return kept


def cells(side):
    return [
        (x, y, stride)
        for stride in (8, 16, 32)
        for y in range(side // stride)
        for x in range(side // stride)
    ]


def in_the_middle(image, side, padding):
    height, width = side * 3 // 4, side
    canvas, top = np.full((side, side, 3), padding, np.uint8), (side - height) // 2
    canvas[top : top + height] = cv2.resize(image, (width, height))
    return canvas, lambda x1, y1, x2, y2: np.array([x1, y1 - top, x2, y2 - top]) * 640 / side


def ultralytics(path, image):
    """LetterBox, and non_max_suppression with the defaults of `predict`."""
    canvas, back = in_the_middle(image, 320, 114)
    rows = [
        (*back(x - w / 2, y - h / 2, x + w / 2, y + h / 2), max(scores), np.argmax(scores))
        for x, y, w, h, *scores in run_onnx(path, canvas / 255)[0].T.tolist()
        if max(scores) > CONFIDENCE
    ]
    return suppressed(rows, 0.7)


def yolox(path, image):
    """preproc, demo_postprocess, and the NMS of postprocess."""
    canvas, rows = np.full((416, 416, 3), 114, np.uint8), []
    canvas[:312] = cv2.resize(image[..., ::-1], (416, 312))
    for (x, y, stride), row in zip(cells(416), run_onnx(path, canvas)[0], strict=True):
        scores = row[4] * row[5:]
        centre, size = (row[:2] + np.array([x, y])) * stride, np.exp(row[2:4]) * stride
        box = np.concatenate([centre - size / 2, centre + size / 2]) * 640 / 416
        rows += [(*box, scores.max(), scores.argmax())] * int(scores.max() > CONFIDENCE)
    return suppressed(rows, 0.45)


def nanodet(path, image):
    """The validation pipeline of nanodet-m.yml, and GFLHead.get_bboxes."""
    canvas, back = in_the_middle(image[..., ::-1], 320, 0)
    outputs = run_onnx(path, (canvas - (103.53, 116.28, 123.675)) / (57.375, 57.12, 58.395))
    scores, logits, grid, rows = np.vstack(outputs[:3]), np.vstack(outputs[3:]), cells(320), []
    for cell, label in np.argwhere(scores > CONFIDENCE):
        x, y, stride = grid[cell]
        weights = np.exp(logits[cell]).reshape(4, 8)
        left, top, right, bottom = (np.average(range(8), weights=side) for side in weights)
        box = (np.array([x - left, y - top, x + right, y + bottom]) + 0.5) * stride
        rows.append((*back(*box.clip(0, 320)), scores[cell, label], label))
    return suppressed(rows, 0.6)


def deim(path, image):
    """The model is told the photo's own size, and gives boxes in its pixels."""
    labels, boxes, scores = run_onnx(
        path, cv2.resize(image, (320, 320)) / 255, orig_target_sizes=[[640, 480]]
    )
    return np.column_stack([boxes, scores, labels])[scores > CONFIDENCE]


@pytest.fixture(scope="module")
def photos(real):
    files = sorted((real / "data/coco128_val_yolo").rglob("*.jpg"))[:4]
    return [cv2.resize(cv2.imread(str(file))[..., ::-1], (640, 480)) for file in files]


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        ("yolo11n/yolo11n_int8.onnx", ultralytics),
        ("yolox_nano/yolox_nano.onnx", yolox),
        ("nanodet_m/nanodet_m_320.onnx", nanodet),
        ("deimv2_atto/deimv2_hgnetv2_atto_coco.onnx", deim),
    ],
)
def test_boxes_are_the_makers_own(real, photos, model, reference):
    detector = load_networks([real / "models" / model], real / COCO)[0].open().detector
    theirs = np.vstack(
        [np.reshape(reference(real / "models" / model, one), (-1, 6)) for one in photos]
    )
    ours = [detector.detect(photo).above(CONFIDENCE) for photo in photos]
    assert len(theirs) >= 5
    assert np.hstack([one.labels for one in ours]).tolist() == theirs[:, 5].tolist()
    assert np.hstack([one.confidences for one in ours]) == pytest.approx(theirs[:, 4], abs=1e-4)
    boxes = theirs[:, :4].clip(0, (640, 480) * 2)
    assert np.vstack([one.boxes for one in ours]) == pytest.approx(boxes, abs=0.05)


def test_fomo_gives_edge_impulses_groups_of_cells(real):
    path = real / "models/fomo_faces/fomo_face_detection.tflite"
    detector = load_networks([path], path.with_suffix(".txt"))[0].open().detector
    interpreter, total = Interpreter(str(path)), 0
    interpreter.allocate_tensors()
    for file in sorted((real / "data/coco128_val_yolo").rglob("*.jpg")):
        image = cv2.resize(cv2.imread(str(file)), (96, 96))[..., ::-1].copy()
        interpreter.set_tensor(
            interpreter.get_input_details()[0]["index"], (image[None] ^ 128).view(np.int8)
        )
        interpreter.invoke()
        heat = (
            interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0, ..., 1] / 256
            + 0.5
        )
        groups = []
        for y, x in np.argwhere(heat >= 0.5):  # a cell joins every group that it touches
            group = np.array([x, y, x + 1, y + 1, heat[y, x]])
            for one in groups[:]:
                if min(one[2:4] - (x, y)) >= 0 and min((x + 1, y + 1) - one[:2]) >= 0:
                    groups = [other for other in groups if other is not one]
                    group = np.r_[np.minimum(one, group)[:2], np.maximum(one, group)[2:]]
            groups.append(group)
        ours = detector.detect(image).above(0.5)
        rows = np.column_stack([(ours.boxes / 8).round(), ours.confidences])
        assert sorted(rows.tolist()) == sorted(one.tolist() for one in groups)
        total += len(groups)
    assert total >= 5


def test_nanodet_on_ncnn_finds_what_it_finds_on_onnx_runtime(real, photos):
    pytest.importorskip("ncnn")
    models = [
        real / "models/nanodet_m" / name for name in ("nanodet_m_320.onnx", "nanodet_m.param")
    ]
    first, second = (one.open().detector for one in load_networks(models, real / COCO))
    overlaps = []
    for photo in photos:
        sure, other = first.detect(photo).above(0.55), second.detect(photo).above(0.3)
        for box, label in zip(sure.boxes, sure.labels, strict=True):
            overlaps.append(iou(box, other.boxes[other.labels == label]).max(initial=0))
    assert len(overlaps) >= 2
    assert min(overlaps) > 0.7


def test_labels_of_another_length_are_refused_though_the_outputs_do_not_show_it(real):
    labels = real / "models/ssd_v1_coco_uint8/labelmap.txt"
    for model in ("deimv2_atto/deimv2_hgnetv2_atto_coco.onnx", "yolo26n_320"):
        with pytest.raises(InputError, match="the model has 80 classes"):
            load_networks([real / "models" / model], labels)
