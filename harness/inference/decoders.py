"""Turns a model's outputs into boxes, as shares of its input, in falling confidence."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.inference.anchors import grid_anchors
from harness.inference.card import Card
from harness.inference.detections import LOWEST_CONFIDENCE, MOST_DETECTIONS, Tensor

Decoded = tuple[Array, Array, Array]  # boxes, confidences, labels
Decoder = Callable[[Sequence[Tensor]], Decoded]
_CLASS_SPACING = 1000
_Y_FIRST = [1, 0, 3, 2]
_NOTHING: Decoded = (np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))


def _candidates(scores: Tensor, logits: bool) -> tuple[Array, Array, Array]:
    """Anchor, class and confidence of each score worth keeping. Only those are dequantized."""
    floor = math.log(LOWEST_CONFIDENCE / (1 - LOWEST_CONFIDENCE)) if logits else LOWEST_CONFIDENCE
    floor = floor / scores.scale + scores.zero_point
    flat = scores.values.reshape(-1)
    (places,) = (flat >= (floor if flat.dtype.kind == "f" else math.ceil(floor))).nonzero()
    if not len(places):
        return places, places, _NOTHING[1]
    values = Tensor(flat, scores.scale, scores.zero_point).real(places)
    anchors, labels = np.divmod(places, scores.values.shape[1])
    return anchors, labels, 1 / (1 + np.exp(-values)) if logits else values


def _named_only(card: Card) -> Callable[[Array, Array, Array], Decoded]:
    """Drops placeholder classes. It comes before suppression, or the background would win."""
    named = np.array([name is not None for name in card.classes])

    def keep(places: Array, labels: Array, confidences: Array) -> Decoded:
        kept = named[labels]
        return places[kept], labels[kept], confidences[kept]

    return keep if None in card.classes else lambda *found: found


def _check_shape(what: str, found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if found != wanted:
        raise ValueError(
            f"its {what} are {list(found)}, but the card's anchors and classes make {list(wanted)}"
        )


def _suppress(
    centres: Array, sizes: Array, confidences: Array, labels: Array, card: Card
) -> Decoded:
    """Across classes unless the card says `per_class`: one object gets one name, as in the
    thesis.
    """
    corners = centres - sizes / 2
    rectangles = np.concatenate([corners, sizes], axis=1, dtype=np.float64)
    apart = rectangles
    if card.decoding.options.get("per_class"):
        # Each class is moved clear of the others. OpenCV's own way to do this is newer than a Pi's.
        apart = rectangles + np.outer(labels, (_CLASS_SPACING, 0, 0, 0))
    best = cv2.dnn.NMSBoxes(apart, confidences, 0, card.nms_iou)  # type: ignore[arg-type]
    kept = np.asarray(best, np.int64)
    if len(kept) > 1 and (twins := card.decoding.options.get("across_classes")):
        # Two names for nearly one box are one object.
        kept = kept[cv2.dnn.NMSBoxes(rectangles[kept], confidences[kept], 0, twins)]  # type: ignore[arg-type]
    kept = kept[:MOST_DETECTIONS]
    boxes = rectangles[kept]
    boxes[:, 2:] += boxes[:, :2]
    return boxes, confidences[kept], labels[kept]


def _input_size(card: Card) -> Array:
    return np.array((card.preprocessing.width, card.preprocessing.height) * 2, np.float32)


def _box_unit(card: Card) -> Array | float:
    return _input_size(card) if card.decoding.options["units"] == "pixels" else 1.0


def _ssd(card: Card) -> Decoder:
    outputs, options, spec = card.decoding.outputs, card.decoding.options, card.preprocessing
    if "anchors" in options:
        all_anchors = np.array(options["anchors"], np.float32)
    else:
        grid = grid_anchors(options["levels"], spec.width, spec.height)
        all_anchors = np.asarray(grid[:, :4] / _input_size(card))
    variances = np.array(options["variances"], np.float32)
    order = _Y_FIRST if options.get("order") == "yx" else slice(None)
    named_only = _named_only(card)

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        scores = tensors[outputs["scores"]]
        _check_shape("scores", scores.values.shape, (len(all_anchors), len(card.classes)))
        rows, labels, confidences = named_only(*_candidates(scores, options["logits"]))
        if not len(rows):
            return _NOTHING
        offsets = tensors[outputs["boxes"]].real(rows)[:, order] * variances
        anchors = all_anchors[rows]
        centres = anchors[:, :2] + offsets[:, :2] * anchors[:, 2:]
        return _suppress(
            centres, anchors[:, 2:] * np.exp(offsets[:, 2:]), confidences, labels, card
        )

    return decode


def yolo_rows(output: Tensor, transposed: bool) -> Tensor:
    """A row for each box: centre x, centre y, width, height, then scores."""
    return output._replace(values=output.values.T) if transposed else output


def _yolo(card: Card) -> Decoder:
    options, unit, named_only = card.decoding.options, _box_unit(card), _named_only(card)
    first = 4 + options["objectness"]

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        table = yolo_rows(tensors[card.decoding.outputs["predictions"]], options["transposed"])
        _check_shape("rows", table.values.shape[1:], (first + len(card.classes),))
        # No box scores more than this, so the rest need not be looked at.
        ceiling = table.values[:, 4] if options["objectness"] else table.values[:, 4:].max(axis=1)
        likely = table.real(table._replace(values=ceiling).real() >= LOWEST_CONFIDENCE)
        scores = likely[:, first:] * (likely[:, 4:5] if options["objectness"] else 1)
        rows, labels, confidences = named_only(*_candidates(Tensor(scores), False))
        if not len(rows):
            return _NOTHING
        boxes = likely[rows, :4] / unit
        return _suppress(boxes[:, :2], boxes[:, 2:], confidences, labels, card)

    return decode


def _finished(card: Card) -> Callable[[Array, Array, Array], Decoded]:
    """Sorts and trims the answer of a network that did its own suppression."""
    named_only = _named_only(card)

    def finish(boxes: Array, scores: Array, classes: Array) -> Decoded:
        order = np.argsort(-scores, kind="stable")[:MOST_DETECTIONS]
        kept = order[scores[order] >= LOWEST_CONFIDENCE]
        labels = classes[kept].round().astype(np.int64)
        if len(labels) and not 0 <= labels.min() <= labels.max() < len(card.classes):
            raise ValueError(f"it gave class {labels.max()}, and {len(card.classes)} are named")
        kept, labels, confidences = named_only(kept, labels, scores[kept])
        return boxes[kept], confidences, labels

    return finish


def _rows(card: Card) -> Decoder:
    unit, finish = _box_unit(card), _finished(card)

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        rows = tensors[card.decoding.outputs["predictions"]].real()
        return finish(rows[:, :4] / unit, rows[:, 4], rows[:, 5])

    return decode


def _postprocess(card: Card) -> Decoder:
    outputs, finish = card.decoding.outputs, _finished(card)

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        count = tensors[outputs["count"]]
        # Rows past the count hold whatever was in memory.
        valid = slice(round((float(count.values) - count.zero_point) * count.scale))
        boxes, scores, classes = (
            tensors[outputs[name]].real(valid) for name in ("boxes", "scores", "classes")
        )
        return finish(boxes[:, _Y_FIRST], scores, classes)

    return decode


def decoder_for(card: Card) -> Decoder:
    decoders = {"ssd": _ssd, "postprocess": _postprocess, "yolo": _yolo, "rows": _rows}
    return decoders[card.decoding.kind](card)
