"""Edge Impulse's FOMO: a coarse map of where objects' centres are, with the background first.

It knows nothing of an object's size. A box here only spans the cells that fired.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from harness.core.boxes import LOWEST_CONFIDENCE, Array, Detections, Tensor
from harness.inference.card import Card
from harness.inference.card_values import fraction
from harness.inference.decoders import Decode, Decoder, Family, Inferred, Trial, steps

_FOMO = Family("FOMO", steps.ZERO_TO_ONE)
_THRESHOLD = 0.5  # Edge Impulse's default


def _recognises(trial: Trial) -> bool:
    if len(trial.outputs) != 1 or trial.outputs[0].values.ndim != 3:
        return False
    heat = trial.outputs[0].real()
    (rows, columns, classes), (width, height) = heat.shape, trial.size
    is_grid = rows > 1 and round(height / rows) == round(width / columns) >= 2
    return (
        is_grid and classes > 1 and heat.min() >= 0 and bool(abs(heat.sum(axis=2) - 1).max() < 0.1)
    )


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    return Inferred({"threshold": _THRESHOLD} | stated, outputs["map"].values.shape[2] - 1, _FOMO)


def _blobs(heat: Array, threshold: float) -> Iterator[tuple[float, ...]]:
    """The corners and highest score of each group of touching cells that reach the threshold."""
    count, groups, boxes, _ = cv2.connectedComponentsWithStats((heat >= threshold).view(np.uint8))
    for group in range(1, count):
        left, top, width, height = boxes[group, :4]
        yield left, top, left + width, top + height, heat[groups == group].max()


def _objects(heat: Array, threshold: float) -> list[tuple[float, ...]]:
    """Fainter peaks are kept too, so that a result set can be scored at a lower confidence."""
    peaks = np.where(heat == cv2.dilate(heat, np.ones((3, 3), np.uint8)), heat, 0)
    faint = np.where(peaks < threshold, peaks, 0)
    return [*_blobs(heat, threshold), *_blobs(faint, LOWEST_CONFIDENCE)]


def _build(card: Card) -> Decode:
    rank, threshold = steps.ranking(card), card.decoding.options["threshold"]

    def decode(tensors: Sequence[Tensor]) -> Detections:
        heat = tensors[card.decoding.outputs["map"]].real()[..., 1:]
        steps.check_shape("classes", heat.shape[2:], (len(card.classes),))
        rows = [
            (*found, label)
            for label in np.flatnonzero(heat.max(axis=(0, 1)) >= LOWEST_CONFIDENCE)
            for found in _objects(np.ascontiguousarray(heat[..., label]), threshold)
        ]
        table = np.array(rows, np.float32).reshape(-1, 6)
        return rank(table[:, :4] / (heat.shape[1::-1] * 2), table[:, 4], table[:, 5])

    return decode


DECODER = Decoder(
    outputs=("map",),
    options={"threshold": fraction},
    recognises=_recognises,
    locate=lambda trial: {"map": 0} if len(trial.outputs) == 1 else {},
    infer=_infer,
    build=_build,
    confidence=lambda options: options.get("threshold", _THRESHOLD),
    needs_nms=False,
    matching="point",
)
