"""Holds a user's own detector to the protocol."""

from time import perf_counter

import numpy as np

from harness.core.boxes import (
    LOWEST_CONFIDENCE,
    MOST_DETECTIONS,
    Array,
    Detections,
    Detector,
    Tensor,
)


class CheckedDetector:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.classes = detector.classes
        self._is_named = np.array([bool(name) for name in self.classes])  # not a placeholder
        self.stages = (0.0, 0.0, 0.0)

    def detect(self, image: Array) -> Detections:
        own_copy = image.copy()  # the next network must see the same pixels
        start = perf_counter()
        found = self._detector.detect(own_copy)
        self.stages = (0.0, perf_counter() - start, 0.0)
        if not all(hasattr(found, name) for name in ("boxes", "confidences", "labels")):
            raise ValueError(f"detect() gave a {type(found).__name__}, not harness.Detections")
        boxes = np.asarray(found.boxes, np.float32).reshape(-1, 4)
        confidences, labels = (
            np.asarray(found.confidences, np.float32),
            np.asarray(found.labels, int),
        )
        if not len(boxes) == len(confidences) == len(labels):
            raise ValueError("detect() gave different numbers of boxes, confidences and labels")
        if not (np.isfinite(boxes).all() and (boxes[:, 2:] >= boxes[:, :2]).all()):
            raise ValueError("detect() gave a box that is not x1, y1, x2, y2")
        if not ((confidences >= 0) & (confidences <= 1)).all():
            raise ValueError("detect() gave a confidence outside 0 to 1")
        if not ((labels >= 0) & (labels < len(self.classes))).all():
            raise ValueError("detect() gave a label that is not a place in `classes`")
        order = np.argsort(-confidences, kind="stable")
        order = order[self._is_named[labels[order]]][:MOST_DETECTIONS]
        features = tuple(
            layer if isinstance(layer, Tensor) else Tensor(np.asarray(layer))
            for layer in getattr(found, "features", ())
        )
        kept = Detections(boxes[order], confidences[order], labels[order], features)
        return kept.above(LOWEST_CONFIDENCE)
