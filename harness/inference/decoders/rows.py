"""Ultralytics' exports that need no suppression: each row is a box, a confidence and a class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.core.boxes import Detections, Tensor
from harness.inference.card import Card
from harness.inference.card_values import one_of
from harness.inference.decoders import Decode, Decoder, Inferred, Trial, steps
from harness.inference.decoders.detr import DETR
from harness.inference.decoders.yolo import ULTRALYTICS, ULTRALYTICS_CONFIDENCE

_MOST_ROWS = 1000


def _recognises(trial: Trial) -> bool:
    if not trial.only_table or trial.only_table[1] != 6:
        return False
    if trial.embedded.is_end_to_end and not trial.embedded.is_rt_detr:
        return True
    scores, classes = trial.outputs[0].real()[:, 4:].T
    if not (steps.are_whole(classes) and steps.are_probabilities(scores)):
        return False
    # A raw YOLO with one or two classes has six columns too, but its rows are not ranked.
    is_ranked = not steps.are_whole(scores) and bool((np.diff(scores) <= 0).all())
    return is_ranked or (trial.embedded.is_ultralytics and len(scores) <= _MOST_ROWS)


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    boxes = outputs["predictions"].real()[:, :4]
    boxes = boxes[boxes.any(axis=1)]  # the rest are padding
    # Read as corners, many of the boxes that are really centre and size would be inside out.
    inside_out = (boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum() > 0.25 * len(boxes)
    options = steps.units_of(boxes, trial) | stated
    if trial.embedded.is_rt_detr or (inside_out and not trial.embedded.is_end_to_end):
        options.setdefault("boxes", "centres")
    steps.require(options, "units", 'whether its boxes are in "pixels" or in "shares"')
    family = DETR if options.get("boxes") == "centres" else ULTRALYTICS
    classes = len(trial.embedded.exporter.get("names", ())) or None
    return Inferred(options, classes, family._replace(nms_iou=Card.nms_iou))


def _build(card: Card) -> Decode:
    unit, rank = steps.box_unit(card), steps.ranking(card)
    has_centres = card.decoding.options.get("boxes") == "centres"

    def decode(tensors: Sequence[Tensor]) -> Detections:
        rows = tensors[card.decoding.outputs["predictions"]].real()
        found = rank(rows, rows[:, 4], rows[:, 5])
        boxes = found.boxes[:, :4] / unit
        corners = steps.as_corners(boxes) if has_centres else boxes
        return Detections(corners, found.confidences, found.labels)

    return decode


DECODER = Decoder(
    outputs=("predictions",),
    options={"units": one_of("shares", "pixels"), "boxes": one_of("corners", "centres")},
    recognises=_recognises,
    locate=steps.only_table,
    infer=_infer,
    build=_build,
    confidence=lambda _: ULTRALYTICS_CONFIDENCE,
    needs_nms=False,
    precedence=2,
)
