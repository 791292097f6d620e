"""What an alert may know of a frame: only what the robot has."""

import math
from typing import NamedTuple

from harness.alert.spotter import Spotter, SpotterCache
from harness.alert.verifier import Verifier
from harness.core.boxes import Array
from harness.inference.detections import Detections

BOX_FIGURES = 8


class AuxiliaryNetworks(NamedTuple):
    """An alert's own networks, which look at the pixels."""

    spotter: Spotter
    verifier: Verifier


class AlertInputs(NamedTuple):
    found: Detections
    image: Array
    confidence: float  # the operating point
    auxiliary: AuxiliaryNetworks | None = None
    spotter_cache: SpotterCache | None = None

    @property
    def shares(self) -> list[list[float]]:
        """The boxes, in shares of the picture."""
        boxes: list[list[float]] = (self.found.boxes / (self.image.shape[1::-1] * 2)).tolist()
        return boxes


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def box_figures(box: list[float], confidence: float) -> list[float]:
    """`box` is in shares of the picture."""
    width, height = max(320 * (box[2] - box[0]), 1), max(240 * (box[3] - box[1]), 1)
    side, sure = max(width, height), min(max(confidence, 1e-4), 1 - 1e-4)
    from_edge = min(320 * box[0], 320 * (1 - box[2]), 8)
    sizes = [math.log(side / 12), min(max(side, 9), 16) - 9, math.log(width / height)]
    return [1, sure, log_odds(sure), *sizes, from_edge, box[1] + box[3]]
