"""Works out how to decode a model's outputs, from its metadata and from a trial run."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.inference.card import Decoding, Kind
from harness.inference.decoders import yolo_rows
from harness.inference.detections import Tensor
from harness.networks.anchor_generators import multiscale_anchors, ssd_anchors
from harness.networks.card_file import ANCHOR_OPTIONS, OUTPUTS, DecodingSection
from harness.networks.model_files import ModelFile

_YOLO_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS_IN_A_CELL = 3  # in the YOLOs that have an objectness column
_ROW_COLUMNS = 6
_LARGEST_SHARE = 4
# The Object Detection API's box coder.
_API_CODING = {"variances": [0.1, 0.1, 0.2, 0.2], "order": "yx"}
# What each family's own tools use by default.
_MEDIAPIPE_NMS_IOU, _YOLO_NMS_IOU = 0.3, 0.45


class Unknown(Exception):
    """Something that only the user can say. Its text says why, and which key to give."""


class OutputFormat(NamedTuple):
    decoding: Decoding
    classes: int | None  # how many, where the model shows it
    nms_iou: float | None = None


def _needed(options: dict[str, Any], name: str, meaning: str) -> None:
    if name not in options:
        raise Unknown(f"does not show {meaning}. Give `decoding.options.{name}`")


def _tables(outputs: Sequence[Tensor]) -> dict[int, tuple[int, ...]]:
    return {place: one.values.shape for place, one in enumerate(outputs) if one.values.ndim == 2}


def _yolo_cells(size: tuple[int, int]) -> set[int]:
    return {
        sum(math.ceil(size[0] / stride) * math.ceil(size[1] / stride) for stride in strides)
        for strides in _YOLO_STRIDES
    }


def _kind(file: ModelFile, outputs: Sequence[Tensor], size: tuple[int, int]) -> Kind:
    if file.postprocess:
        return "postprocess"
    shapes = list(_tables(outputs).values())
    if len(shapes) == 2 and shapes[0][0] == shapes[1][0] and 4 in (shapes[0][1], shapes[1][1]):
        return "ssd"
    if len(shapes) == len(outputs) == 1 and min(shapes[0]) > 4:
        cells = _yolo_cells(size)
        if max(shapes[0]) in cells | {_ANCHORS_IN_A_CELL * count for count in cells}:
            return "yolo"
        # Only Ultralytics' order of the six columns is known.
        if shapes[0][1] == _ROW_COLUMNS and (file.labels or "").startswith("{"):
            return "rows"
    found = ", ".join(str([1, *output.values.shape]) for output in outputs)
    raise Unknown(
        f"has outputs of {found}, which are those of no detector that eyechart knows. "
        f"If it is one, give `decoding.kind` ({', '.join(OUTPUTS)}) and `decoding.outputs`"
    )


def _places(kind: Kind, file: ModelFile, outputs: Sequence[Tensor]) -> dict[str, int]:
    tables = _tables(outputs)
    if kind == "postprocess":
        return file.postprocess_outputs()
    if kind != "ssd":
        return {"predictions": next(iter(tables))} if len(tables) == 1 else {}
    boxes = [place for place, shape in tables.items() if shape[1] == 4]
    if len(boxes) == 2:  # four classes: offsets go below 0, and probabilities do not
        boxes = [place for place in boxes if outputs[place].real().min() < 0]
    if len(boxes) != 1 or len(tables) != 2:
        return {}
    return {"boxes": boxes[0], "scores": next(place for place in tables if place != boxes[0])}


def _are_probabilities(values: Any) -> bool:
    return bool(values.min() >= -0.01 and values.max() <= 1.01)


def _ssd_options(
    card_file: DecodingSection, file: ModelFile, scores: Tensor, size: tuple[int, int]
) -> dict[str, Any]:
    options = card_file.stated
    if options.pop("ssd_anchors", None) is not None:
        options = (
            _API_CODING
            | options
            | {"anchors": [*ssd_anchors(card_file.options.ssd_anchors, *size)]}
        )
    elif options.pop("multiscale_anchors", None) is not None:
        anchors = multiscale_anchors(card_file.options.multiscale_anchors, *size)
        options = _API_CODING | options | {"anchors": [*anchors]}
    elif "levels" not in options:
        options = file.ssd_options | options
        if "anchors" not in options:
            raise Unknown(
                f"has raw SSD outputs, and does not embed its {len(scores.values)} anchors. "
                f"Give one of {', '.join(ANCHOR_OPTIONS)} in `decoding.options`"
            )
        _needed(options, "order", 'whether its boxes start with "xy" or "yx"')
    _needed(options, "variances", "how its box offsets are scaled")
    return {"logits": not _are_probabilities(scores.real())} | options


def _units(boxes: Any) -> dict[str, str]:
    if not boxes.any():
        return {}
    return {"units": "pixels" if np.median(boxes.max(axis=1)) > _LARGEST_SHARE else "shares"}


def _yolo_options(stated: dict[str, Any], output: Tensor, size: tuple[int, int]) -> dict[str, Any]:
    options = {
        "transposed": output.values.shape[0] < output.values.shape[1],
        "per_class": True,
    } | stated
    rows = yolo_rows(output, options["transposed"]).real()
    if len(rows) / _ANCHORS_IN_A_CELL in _yolo_cells(size):
        options = {"objectness": True} | options
    elif options["transposed"]:
        options = {"objectness": False} | options
    _needed(options, "objectness", "whether its fifth column is an objectness or the first class")
    # Finished boxes have centres all over the input, and sizes that do not follow them.
    x, width = rows[:, 0], rows[:, 2]
    spread = x.std() > 0.25 * abs(x.mean()) and width.min() >= 0
    if spread and (width.std() == 0 or np.corrcoef(x, width)[0, 1] < 0.9):
        options = _units(rows[:, :4]) | options
    _needed(options, "units", 'that its boxes are centre and size, in "pixels" or in "shares"')
    if not _are_probabilities(rows[:, 4:]):
        raise Unknown(
            "has scores outside 0 to 1, as a pose, segmentation or undecoded YOLO does. Export it "
            "for detection, or if it is another kind of model give `decoding.kind`"
        )
    return options


def infer_layout(
    card_file: DecodingSection, file: ModelFile, outputs: Sequence[Tensor], size: tuple[int, int]
) -> OutputFormat:
    """`outputs` are the model's answer to a trial image."""
    kind = card_file.kind or _kind(file, outputs, size)
    card_file.check_against(kind)
    places = card_file.outputs or _places(kind, file, outputs)
    if len(places) < len(OUTPUTS[kind]) or max(places.values()) >= len(outputs):
        raise Unknown(
            f"has {len(outputs)} outputs, and does not show which are its "
            f"{', '.join(OUTPUTS[kind])}. Give their places, from 0, in `decoding.outputs`"
        )
    if kind == "postprocess":
        return OutputFormat(
            Decoding(kind, places, card_file.stated), (file.postprocess or {}).get("num_classes")
        )
    if kind == "ssd":
        scores = outputs[places["scores"]]
        decoding = Decoding(kind, places, _ssd_options(card_file, file, scores, size))
        return OutputFormat(
            decoding, scores.values.shape[1], _MEDIAPIPE_NMS_IOU if file.ssd_options else None
        )
    output = outputs[places["predictions"]]
    if kind == "rows":
        options: dict[str, Any] = _units(output.real()[:, :4]) | card_file.stated
        _needed(options, "units", 'whether its boxes are in "pixels" or in "shares"')
        return OutputFormat(Decoding(kind, places, options), None)
    options = _yolo_options(card_file.stated, output, size)
    columns = yolo_rows(output, options["transposed"]).values.shape[1]
    return OutputFormat(
        Decoding(kind, places, options), columns - 4 - options["objectness"], _YOLO_NMS_IOU
    )
