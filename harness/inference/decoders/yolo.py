"""YOLOv5, v8, YOLOX and their like: a box and its class scores for each cell of a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.core.boxes import LOWEST_CONFIDENCE, NO_DETECTIONS, Array, Detections, Tensor
from harness.inference.anchors import grid_cells, strides_with
from harness.inference.card import Card
from harness.inference.card_values import flag, list_of, one_of, whole
from harness.inference.decoders import Decode, Decoder, Family, Inferred, MissingKey, Trial, steps

_LETTERBOXED = {"resize": "letterbox"}
ULTRALYTICS_CONFIDENCE = 0.25
ULTRALYTICS = Family("Ultralytics YOLO", steps.ZERO_TO_ONE, _LETTERBOXED, nms_iou=0.7, side=640)
_YOLOV5 = ULTRALYTICS._replace(name="YOLOv5", nms_iou=0.45)
_YOLOV6 = _YOLOV5._replace(name="YOLOv6")
_YOLOX = Family(
    "YOLOX", ((0.0,), (1.0,)), {"resize": "letterbox_top_left", "channels": "bgr"}, 0.45
)
_ANCHORS_IN_A_CELL = 3  # in YOLOv5


def _has_anchors(rows: int, size: tuple[int, int]) -> bool:
    return bool(strides_with(rows / _ANCHORS_IN_A_CELL, size))


def _is_grid(rows: int, size: tuple[int, int]) -> bool:
    return bool(strides_with(rows, size)) or _has_anchors(rows, size)


def _recognises(trial: Trial) -> bool:
    if not (trial.only_table and min(trial.only_table) > 4):
        return False
    return trial.embedded.is_ultralytics or any(_is_grid(n, trial.size) for n in trial.only_table)


def _as_rows(output: Tensor, transposed: bool) -> Tensor:
    """A row for each box: centre x, centre y, width, height, then scores."""
    return output._replace(values=output.values.T) if transposed else output


def _is_transposed(shape: tuple[int, ...], size: tuple[int, int]) -> bool:
    first, second = (_is_grid(n, size) for n in shape)
    return shape[0] < shape[1] if first == second else second


def _are_offsets(rows: Array) -> bool:
    """YOLOX gives each centre from its own cell's corner, in cells, and each size's logarithm."""
    centres = rows[:, :2]
    return bool(
        rows[:, :4].min() < 0 and np.median(abs(centres)) < 2 and not _follow_cells(rows[:, 1])
    )


def _follow_cells(y: Array) -> bool:
    """Whether boxes move down the input with their cells, as over the first level they must."""
    first = y[: len(y) * 2 // 3]
    return bool(first.std() > 0 and np.corrcoef(first, np.arange(len(first)))[0, 1] > 0.8)


def _are_centres_and_sizes(rows: Array) -> bool:
    """Such boxes have centres all over the input, and sizes that do not follow them."""
    x, width = rows[:, 0], rows[:, 2]
    is_spread = x.std() > 0.25 * abs(x.mean()) and np.median(width) >= 0
    return bool(is_spread and (width.std() == 0 or np.corrcoef(x, width)[0, 1] < 0.9))


def _objectness(trial: Trial, rows: Array, transposed: bool) -> dict[str, bool]:
    if _has_anchors(len(rows), trial.size) or (rows[:, 4] == 1).all():
        return {"objectness": True}
    if trial.embedded.is_ultralytics or transposed:
        return {"objectness": False}
    spare_columns = rows.shape[1] - 4 - (trial.named_classes or 0)
    return {"objectness": spare_columns == 1} if spare_columns in (0, 1) else {}


def _family(trial: Trial, rows: Array, objectness: bool) -> Family:
    if not objectness or trial.embedded.is_ultralytics:
        return ULTRALYTICS
    if not strides_with(len(rows), trial.size):
        return _YOLOV5
    return _YOLOV6 if (rows[:, 4] == 1).all() else _YOLOX


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    transposed = _is_transposed(outputs["predictions"].values.shape, trial.size)
    options = {"transposed": transposed, "per_class": True, "multi_label": False} | stated
    rows = _as_rows(outputs["predictions"], options["transposed"]).real()
    if not steps.are_probabilities(rows[:, 4:]):
        raise MissingKey(
            "has scores outside 0 to 1, as a pose, segmentation or undecoded YOLO does. Export it "
            "for detection, or if it is another kind of model give `decoding.kind`"
        )
    strides = strides_with(len(rows), trial.size)
    if strides and not trial.embedded.is_ultralytics and _are_offsets(rows):
        options = {"strides": list(strides), "objectness": True, "units": "pixels"} | options
    options = _objectness(trial, rows, options["transposed"]) | options
    steps.require(options, "objectness", "whether its fifth column is objectness or a class")
    if trial.embedded.is_ultralytics or _are_centres_and_sizes(rows):
        options = steps.units_of(rows[:, :4], trial) | options
    steps.require(options, "units", 'that its boxes are centre and size, in "pixels" or "shares"')
    classes = rows.shape[1] - 4 - options["objectness"]
    return Inferred(options, classes, _family(trial, rows, options["objectness"]))


def _build(card: Card) -> Decode:
    options, unit, named = card.decoding.options, steps.box_unit(card), steps.named_only(card)
    first_class, spec = 4 + options["objectness"], card.preprocessing
    cells = grid_cells(options.get("strides", ()), (spec.width, spec.height))
    choose = steps.candidates if options.get("multi_label") else steps.best_candidates

    def decode(tensors: Sequence[Tensor]) -> Detections:
        table = _as_rows(tensors[card.decoding.outputs["predictions"]], options["transposed"])
        wanted = len(cells) or len(table.values), first_class + len(card.classes)
        steps.check_shape("rows", table.values.shape, wanted)
        # No box scores more than this, so the rest need not be looked at.
        ceiling = table.values[:, 4] if options["objectness"] else table.values[:, 4:].max(axis=1)
        (likely,) = (table._replace(values=ceiling).real() >= LOWEST_CONFIDENCE).nonzero()
        values = table.real(likely)
        scores = values[:, first_class:] * (values[:, 4:5] if options["objectness"] else 1)
        rows, labels, confidences = named(*choose(Tensor(scores)))
        if not len(rows):
            return NO_DETECTIONS
        boxes = values[rows, :4]
        if len(cells):
            corners, strides = np.split(cells[likely[rows]], [2], axis=1)
            boxes = np.hstack([corners + boxes[:, :2] * strides, np.exp(boxes[:, 2:]) * strides])
        boxes = boxes / unit
        return steps.suppress(boxes[:, :2], boxes[:, 2:], confidences, labels, card)

    return decode


DECODER = Decoder(
    outputs=("predictions",),
    options={
        "units": one_of("shares", "pixels"),
        "objectness": flag,
        "transposed": flag,
        "strides": list_of(whole(4), 1, 16),
        "per_class": flag,
        "multi_label": flag,
    },
    recognises=_recognises,
    locate=steps.only_table,
    infer=_infer,
    build=_build,
    confidence=lambda _: ULTRALYTICS_CONFIDENCE,  # YOLOX's demonstrations use it too
)
