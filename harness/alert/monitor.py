"""A detector and its alert: image in, detections and warning out."""

from math import nan
from time import perf_counter
from typing import NamedTuple

from harness.alert.model import Alert
from harness.alert.spotter import Looks
from harness.boxes import Array
from harness.detectors.custom import CheckedDetector
from harness.detectors.model import ModelDetector
from harness.detectors.protocol import Detections

STAGES = ("prepare", "invoke", "decode", "alert")


class Reading(NamedTuple):
    detections: Detections
    alert: float  # the probability of failure; NaN without an alert
    warning: bool
    seconds: tuple[float, ...]  # for each of STAGES


class Monitor:
    def __init__(
        self, detector: ModelDetector | CheckedDetector, alert: Alert | None = None
    ) -> None:
        self.detector, self.alert = detector, alert

    def read(self, image: Array, looks: Looks | None = None) -> Reading:
        found = self.detector.detect(image)
        if self.alert is None:
            return Reading(found, nan, False, (*self.detector.stages, 0.0))
        start = perf_counter()
        probability = self.alert.probability(found, image, looks)
        seconds = (*self.detector.stages, perf_counter() - start)
        return Reading(found, probability, probability > self.alert.threshold, seconds)
