"""The two kinds of `Detector` that are run: a model file with its card, and a user's object."""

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
from harness.inference.card import Card
from harness.inference.decoders import decoders
from harness.inference.prepare import Preparer
from harness.inference.runtimes import runtime_for, runtime_name


class ModelDetector:
    def __init__(self, card: Card, model: bytes, threads: int = 1) -> None:
        self.classes = card.classes
        runtime_name(card.model, card.runtime)  # says what to install, if it is missing
        self.runtime = runtime_for(card.model, card.runtime).open(model, threads, card.output_names)
        self.prepare = Preparer(card.preprocessing, self.runtime.input, self.runtime.channels_first)
        self._decode = decoders()[card.decoding.kind].build(card)
        self._features = card.features
        # Seconds that the last call spent preparing, invoking and decoding.
        self.stages = (0.0, 0.0, 0.0)

    def detect(self, image: Array) -> Detections:
        start = perf_counter()
        prepared = self.prepare(image)
        ready = perf_counter()
        tensors = self.runtime.invoke(prepared)
        invoked = perf_counter()
        found = self._decode(tensors)
        features = tuple(tensors[index] for index in self._features)
        boxes = self.prepare.to_image(found.boxes, image)
        detections = Detections(boxes, found.confidences, found.labels, features)
        self.stages = (ready - start, invoked - ready, perf_counter() - invoked)
        return detections


class CheckedDetector:
    """Holds a user's own detector to the protocol."""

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
        confidences = np.asarray(found.confidences, np.float32)
        labels = np.asarray(found.labels, int)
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
