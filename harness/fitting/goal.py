"""What an alert is wanted for, and so what counts as a failure and when it warns."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from harness.alert.features import FEATURE_SETS
from harness.alert.reliability import RELIABILITY
from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.metrics import alerts
from harness.metrics.scoring import Scoring

BEST_FEATURES = "best"
_LAMBDA_STEPS = 10_000  # λ is rounded, so that it can be typed


@dataclass(frozen=True)
class AlertGoal:
    features: str = BEST_FEATURES
    true_warning_rate: float | None = None
    points: tuple[float, float] = alerts.STAKES
    failure_percentile: float | None = None

    def __post_init__(self) -> None:
        for name in () if self.features == BEST_FEATURES else self.feature_sets:
            if name not in (known := [RELIABILITY, *FEATURE_SETS]):
                raise InputError(unknown_name("feature set", name, [BEST_FEATURES, *known]))
        rate, percentile = self.true_warning_rate, self.failure_percentile
        if rate is not None and not 0 < rate <= 1:
            raise InputError(
                f"--true-warning-rate {rate:g}: give a share above 0 and up to 1, such as 0.9."
            )
        if len(self.points) != 2 or not -math.inf < self.points[1] < 0 < self.points[0] < math.inf:
            raise InputError(
                "--points: give the reward for a success and the negative one for a failure, "
                "such as 1,-2."
            )
        if percentile is not None and not 0 < percentile < 100:
            raise InputError(
                f"--failure-percentile {percentile:g}: give a number between 0 and 100."
            )

    @property
    def feature_sets(self) -> list[str]:
        """With `reliability` first, if it is among them."""
        names = dict.fromkeys(name.strip() for name in re.split("[+,]", self.features))
        return sorted(names, key=lambda name: name != RELIABILITY)

    def threshold(self, failure: Array, output: Array) -> float:
        if self.true_warning_rate is None:
            return alerts.break_even(self.points)
        return alerts.threshold_catching(failure, output, self.true_warning_rate)

    def scoring(self, scoring: Scoring, frame_scores: Array, name: str) -> Scoring:
        """With λ at the wanted percentile of the training frames' scores."""
        frame_scores = frame_scores[~np.isnan(frame_scores)]
        if self.failure_percentile is None or not len(frame_scores):
            return scoring
        exact = float(np.percentile(frame_scores, self.failure_percentile, method="lower"))
        # Each form keeps its own side of a tie: `coco` fails below λ, and `operating` at it too.
        strict = scoring.frame_score == "coco"
        rounded = (math.floor if strict else math.ceil)(round(exact * _LAMBDA_STEPS, 6))
        if exact == (frame_scores.min() if strict else frame_scores.max()):
            tied = np.mean(frame_scores == exact)
            raise InputError(
                f"{name}: {tied:.0%} of the training frames score exactly {exact:.4g}, so "
                f"percentile {self.failure_percentile:g} leaves no "
                f"{'failure' if strict else 'success'}. Give a "
                f"{'higher' if strict else 'lower'} one, or --failure-threshold."
            )
        return replace(scoring, failure_threshold=rounded / _LAMBDA_STEPS)
