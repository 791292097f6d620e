"""The steps that decoders share."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from harness.core.boxes import (
    LOWEST_CONFIDENCE,
    MOST_DETECTIONS,
    NO_DETECTIONS,
    Array,
    Detections,
    Tensor,
)
from harness.inference.card import Card
from harness.inference.decoders import MissingKey, Trial

ZERO_TO_ONE = ((0.0,), (255.0,))
Y_FIRST = [1, 0, 3, 2]
_LOWEST_LOGIT = math.log(LOWEST_CONFIDENCE / (1 - LOWEST_CONFIDENCE))
_CLASS_SPACING = 1000
_LARGEST_NORMALISED = 4


def require(options: dict[str, Any], name: str, meaning: str) -> None:
    if name not in options:
        raise MissingKey(f"does not show {meaning}. Give `decoding.options.{name}`")


def only_table(trial: Trial) -> dict[str, int]:
    return {"predictions": min(trial.tables)} if len(trial.tables) == 1 else {}


def are_probabilities(values: Array) -> bool:
    return bool(((values >= -0.01) & (values <= 1.01)).all())


def are_whole(values: Array) -> bool:
    return bool((values == values.round()).all())


def units_of(boxes: Array, trial: Trial) -> dict[str, str]:
    """By the boxes that the trial found, or where it found none by the exporter's rule."""
    extents = boxes.max(axis=1)[boxes.any(axis=1)]
    if len(extents):
        return {"units": "pixels" if np.median(extents) > _LARGEST_NORMALISED else "shares"}
    return {"units": trial.embedded.exported_units} if trial.embedded.is_ultralytics else {}


def as_corners(boxes: Array) -> Array:
    """From centre and size."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def input_size(card: Card) -> Array:
    return np.array((card.preprocessing.width, card.preprocessing.height) * 2, np.float32)


def box_unit(card: Card) -> Array | float:
    return input_size(card) if card.decoding.options["units"] == "pixels" else 1.0


def check_shape(what: str, found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if found != wanted:
        raise ValueError(
            f"its {what} are {list(found)}, but the card's anchors and classes make {list(wanted)}"
        )


def candidates(scores: Tensor, logits: bool = False) -> tuple[Array, Array, Array]:
    """Row, class and confidence of each score worth keeping. Only those are dequantized."""
    floor = (_LOWEST_LOGIT if logits else LOWEST_CONFIDENCE) / scores.scale + scores.zero_point
    flat = scores.values.reshape(-1)
    (indices,) = (flat >= (floor if flat.dtype.kind == "f" else math.ceil(floor))).nonzero()
    if not len(indices):
        return indices, indices, NO_DETECTIONS.confidences
    values = Tensor(flat, scores.scale, scores.zero_point).real(indices)
    rows, labels = np.divmod(indices, scores.values.shape[1])
    return rows, labels, 1 / (1 + np.exp(-values)) if logits else values


def best_candidates(scores: Tensor) -> tuple[Array, Array, Array]:
    """As `candidates`, but with only the best class of each row."""
    values = scores.real()
    labels, best = values.argmax(axis=1), values.max(axis=1)
    (rows,) = (best >= LOWEST_CONFIDENCE).nonzero()
    return rows, labels[rows], best[rows]


def named_only(card: Card) -> Callable[[Array, Array, Array], tuple[Array, Array, Array]]:
    """Drops placeholder classes. It comes before suppression, or the background would win."""
    named = np.array([name is not None for name in card.classes])

    def keep(rows: Array, labels: Array, confidences: Array) -> tuple[Array, Array, Array]:
        kept = named[labels]
        return rows[kept], labels[kept], confidences[kept]

    return keep if None in card.classes else lambda *found: found


def _nms(rectangles: Any, confidences: Any, threshold: float) -> Array:
    return np.asarray(cv2.dnn.NMSBoxes(rectangles, confidences, 0, threshold), np.intp)


def suppress(
    centres: Array, sizes: Array, confidences: Array, labels: Array, card: Card
) -> Detections:
    """Across classes, as in the thesis, unless the card says `per_class`."""
    rectangles = np.concatenate([centres - sizes / 2, sizes], axis=1, dtype=np.float64)
    apart = rectangles
    if card.decoding.options.get("per_class"):
        # Each class is moved clear of the others. OpenCV's own way to do this is newer than a Pi's.
        apart = rectangles.copy()
        apart[:, 0] += labels * _CLASS_SPACING
    kept = _nms(apart, confidences, card.nms_iou)
    if len(kept) > 1 and (threshold := card.decoding.options.get("across_classes")):
        # Two names for nearly one box are one object.
        kept = kept[_nms(rectangles[kept], confidences[kept], threshold)]
    kept = kept[:MOST_DETECTIONS]
    boxes = rectangles.take(kept, axis=0)
    boxes[:, 2:] += boxes[:, :2]
    return Detections(boxes, confidences[kept], labels[kept])


def ranking(card: Card) -> Callable[[Array, Array, Array], Detections]:
    """Sorts and trims the boxes, scores and classes of a network that needs no suppression."""
    named, count = named_only(card), len(card.classes)

    def rank(boxes: Array, scores: Array, classes: Array) -> Detections:
        (kept,) = (scores >= LOWEST_CONFIDENCE).nonzero()
        if not len(kept):
            return NO_DETECTIONS
        kept = kept[(-scores[kept]).argsort(kind="stable")[:MOST_DETECTIONS]]
        labels = np.rint(classes[kept]).astype(np.int64)
        listed = labels.tolist()  # Python finds the ends of a short list sooner than NumPy
        if min(listed) < 0 or max(listed) >= count:
            raise ValueError(f"it gave class {max(listed)}, and {count} are named")
        kept, labels, confidences = named(kept, labels, scores[kept])
        return Detections(boxes.take(kept, axis=0), confidences, labels)

    return rank
