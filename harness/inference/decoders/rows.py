"""Ultralytics' exports that need no suppression: a row of corners, confidence and class a box."""

from collections.abc import Sequence
from typing import Any

from harness.inference.card import Card
from harness.inference.card_values import one_of
from harness.inference.decoders import Decode, Decoded, Decoder, Inferred, Trial, steps, yolo
from harness.inference.detections import Tensor


def _recognises(trial: Trial) -> bool:
    shapes = [output.values.shape for output in trial.outputs]
    has_rows = len(shapes) == 1 and shapes[0][1:] == (6,) and not yolo.recognises(trial)
    # Only Ultralytics' order of the six columns is known.
    return has_rows and (trial.embedded.labels or "").startswith("{")


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    options = steps.units_of(outputs["predictions"].real()[:, :4]) | stated
    steps.require(options, "units", 'whether its boxes are in "pixels" or in "shares"')
    return Inferred(options, None, yolo.YOLO._replace(nms_iou=Card.nms_iou))


def _build(card: Card) -> Decode:
    unit, rank = steps.box_unit(card), steps.ranking(card)

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        rows = tensors[card.decoding.outputs["predictions"]].real()
        boxes, confidences, labels = rank(rows, rows[:, 4], rows[:, 5])
        return boxes[:, :4] / unit, confidences, labels

    return decode


DECODER = Decoder(
    outputs=("predictions",),
    options={"units": one_of("shares", "pixels")},
    recognises=_recognises,
    locate=steps.only_table,
    infer=_infer,
    build=_build,
    needs_nms=False,
)
