"""Whether the robot finds what the host does. Only then does the host's accuracy speak for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from harness.core.boxes import iou
from harness.inference.detections import Detections
from harness.metrics.matching import MATCH_IOU

# Runtimes round int8 arithmetic in their own ways, which moves a confidence by a few steps.
_CONFIDENCE_SLACK = 0.15
_ALERT_SLACK = 0.25


class Answer(NamedTuple):
    detections: Detections
    alert: float


class Agreement(NamedTuple):
    frames: int
    detections: int  # at the operating point, on either side
    unmatched: int  # of those, how many the other side lacks
    alert_gap: float | None  # the largest difference in the probability of failure

    def note(self, network: str) -> str | None:
        if not self.unmatched and (self.alert_gap or 0) <= _ALERT_SLACK:
            return None
        alert = f", and its alert differs by up to {self.alert_gap:.2f}" if self.alert_gap else ""
        return (
            f"{network}: robot and host disagree on {self.unmatched} of {self.detections} "
            f"detections in {self.frames} frames{alert}. The accuracy figures are the host's."
        )


def _unmatched(own: Detections, other: Detections) -> int:
    alike = (
        (iou(own.boxes[:, None], other.boxes[None]) >= MATCH_IOU)
        & (own.labels[:, None] == other.labels)
        & (abs(own.confidences[:, None] - other.confidences) <= _CONFIDENCE_SLACK)
    )
    return int((~alike.any(axis=1)).sum())


def agreement(host: Sequence[Answer], robot: Sequence[Answer], confidence: float) -> Agreement:
    pairs = list(zip(host, robot, strict=True))
    both_ways = [
        (own.detections.above(confidence), other.detections)
        for pair in pairs
        for own, other in (pair, pair[::-1])
    ]
    gaps = [abs(here.alert - there.alert) for here, there in pairs if not math.isnan(here.alert)]
    return Agreement(
        len(pairs),
        sum(len(own) for own, _ in both_ways),
        sum(_unmatched(own, other) for own, other in both_ways),
        max(gaps, default=None),
    )
