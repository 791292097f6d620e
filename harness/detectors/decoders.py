"""Turns a model's outputs into boxes, as shares of its input, in falling confidence."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from harness.boxes import Array
from harness.detectors.anchors import grid_anchors
from harness.detectors.card import Card
from harness.detectors.protocol import LOWEST_CONFIDENCE, MOST_DETECTIONS, Tensor

Decoded = tuple[Array, Array, Array]  # boxes, confidences, labels
Decoder = Callable[[Sequence[Tensor]], Decoded]
_NOTHING: Decoded = (np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))


def _candidates(scores: Tensor, logits: bool) -> tuple[Array, Array, Array]:
    """Anchor, class and confidence of each score worth keeping. Only those are dequantized."""
    floor = math.log(LOWEST_CONFIDENCE / (1 - LOWEST_CONFIDENCE)) if logits else LOWEST_CONFIDENCE
    floor = floor / scores.scale + scores.zero_point
    flat = scores.values.reshape(-1)
    (places,) = (flat >= (floor if flat.dtype.kind == "f" else math.ceil(floor))).nonzero()
    values = Tensor(flat, scores.scale, scores.zero_point).real(places)
    anchors, labels = np.divmod(places, scores.values.shape[1])
    return anchors, labels, 1 / (1 + np.exp(-values)) if logits else values


def _suppress(
    centres: Array, sizes: Array, confidences: Array, labels: Array, card: Card
) -> Decoded:
    """Across classes: one object gets one name, as in the thesis."""
    corners = centres - sizes / 2
    rectangles = np.concatenate([corners, sizes], axis=1, dtype=np.float64)
    best = cv2.dnn.NMSBoxes(rectangles, confidences, 0, card.nms_iou)  # type: ignore[arg-type]
    kept = np.asarray(best, np.int64)[:MOST_DETECTIONS]
    boxes = rectangles[kept]
    boxes[:, 2:] += boxes[:, :2]
    return boxes, confidences[kept], labels[kept]


def _ssd(card: Card) -> Decoder:
    outputs, options, spec = card.decoding.outputs, card.decoding.options, card.preprocessing
    size = np.array((spec.width, spec.height) * 2, np.float32)
    all_anchors = grid_anchors(options["levels"], spec.width, spec.height)[:, :4] / size
    variances = np.array(options["variances"], np.float32)

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        rows, labels, confidences = _candidates(tensors[outputs["scores"]], options["logits"])
        if not len(rows):
            return _NOTHING
        offsets, anchors = tensors[outputs["boxes"]].real(rows) * variances, all_anchors[rows]
        centres = anchors[:, :2] + offsets[:, :2] * anchors[:, 2:]
        return _suppress(
            centres, anchors[:, 2:] * np.exp(offsets[:, 2:]), confidences, labels, card
        )

    return decode


def _postprocess(card: Card) -> Decoder:
    outputs = card.decoding.outputs

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        # Rows past the count hold whatever was in memory.
        scores = tensors[outputs["scores"]].real(slice(int(tensors[outputs["count"]].values)))
        order = np.argsort(-scores, kind="stable")[:MOST_DETECTIONS]
        kept = order[scores[order] >= LOWEST_CONFIDENCE]
        boxes = tensors[outputs["boxes"]].real(kept)[:, [1, 0, 3, 2]]
        return boxes, scores[kept], tensors[outputs["classes"]].real(kept).round().astype(np.int64)

    return decode


def decoder_for(card: Card) -> Decoder:
    return {"ssd": _ssd, "postprocess": _postprocess}[card.decoding.kind](card)
