"""The `Detector` for a model file and its card."""

from time import perf_counter

from harness.core.boxes import Array, Detections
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
