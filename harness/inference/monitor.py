"""A detector and its alert: image in, detections and warning out."""

from math import nan
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from harness.core.boxes import Array, Detections
from harness.inference.model import CheckedDetector, ModelDetector

if TYPE_CHECKING:
    from harness.alert.auxiliary import SpotterCache
    from harness.alert.model import Alert

STAGES = ("prepare", "invoke", "decode", "alert")


class Reading(NamedTuple):
    detections: Detections
    alert: float  # the probability of failure; NaN without an alert
    warning: bool = False
    seconds: tuple[float, ...] = ()  # for each of STAGES

    def without_features(self) -> "Reading":
        """Far smaller, to keep or to send."""
        found = self.detections
        return Reading(Detections(found.boxes, found.confidences, found.labels), self.alert)


class Monitor:
    def __init__(
        self, detector: ModelDetector | CheckedDetector, alert: "Alert | None" = None
    ) -> None:
        self.detector, self.alert = detector, alert

    def read(self, image: Array, spotter_cache: "SpotterCache | None" = None) -> Reading:
        found = self.detector.detect(image)
        if self.alert is None:
            return Reading(found, nan, False, (*self.detector.stages, 0.0))
        start = perf_counter()
        probability = self.alert.probability(found, image, spotter_cache)
        seconds = (*self.detector.stages, perf_counter() - start)
        return Reading(found, probability, probability > self.alert.threshold, seconds)
