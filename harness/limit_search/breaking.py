"""The severity at which a requirement first fails, for one network under each condition."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harness.analysis.criteria import CRITERIA, named_numbers
from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN, MILDEST, WORST
from harness.conditions.units import Setting
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.frames import Clip
from harness.limit_search.crossings import (
    FIRST_PROBES,
    crossing_interval,
    first_crossing,
    next_probes,
)
from harness.limit_search.trials import TrialRunner
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import figures
from harness.networks.network import Network
from harness.store.limits import BreakingPoint, Status

DEFAULT_REQUIREMENT = "sensitivity=90%"
_METRICS = ("sensitivity", "ap50", "false_per_frame")
_LEAST_EPISODES = 3
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Requirement:
    metric: str
    level: float
    of_clean: bool

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        levels = named_numbers("--require", text, _METRICS)
        if len(levels) != 1 or "," in text:
            raise InputError(f"--require {text}: give one, such as {DEFAULT_REQUIREMENT}.")
        ((metric, level),) = levels.items()
        if CRITERIA[metric].higher_is_better and level > 1:
            raise InputError(
                f"--require {text}: give a level up to 1, or a share of the clean figure, as in "
                f"{DEFAULT_REQUIREMENT}."
            )
        return cls(metric, level, text.strip().endswith("%"))

    def __str__(self) -> str:
        bound = "at least" if CRITERIA[self.metric].higher_is_better else "at most"
        level = f"{100 * self.level:g}% of clean" if self.of_clean else f"{self.level:g}"
        return f"{self.metric} {bound} {level}"

    def margin(self, value: Array | float, clean: Array | float) -> Array:
        excess = np.subtract(value, self.level * clean if self.of_clean else self.level)
        sign = 1 if CRITERIA[self.metric].higher_is_better else -1
        return np.asarray(sign * excess + _ROUNDING)


class _Measure(NamedTuple):
    value: float
    resampled: Array  # the same episodes are drawn for every variant
    objects: int
    frames: int
    episodes: int


def _measures(evaluation: Evaluation, metric: str) -> dict[tuple[str, int], _Measure]:
    """By condition and severity in tenths."""
    measures = {}
    for number, row in enumerate(figures(evaluation, ("condition", "severity")).to_dict("records")):
        bootstrap = Bootstrap(evaluation, evaluation.variant == number)
        measures[row["condition"], round(10 * row["severity"])] = _Measure(
            row[metric], bootstrap.samples(metric), row["objects"], row["frames"], bootstrap.units
        )
    return measures


def first_variants(conditions: Sequence[Variant]) -> list[Variant]:
    return [replace(one, severity=tenth / 10) for one in conditions for tenth in FIRST_PROBES]


class BreakingSearch:
    """`first` is the run of `clean` and `first_variants`, on `clips`."""

    def __init__(
        self,
        first: ResultSet,
        network: Network,
        conditions: Sequence[Variant],
        requirement: Requirement,
        setting: Setting,
    ) -> None:
        self._network, self._conditions, self._requirement = network, conditions, requirement
        self._seed = first.manifest.seed
        self._setting = setting
        self._measures = _measures(first.evaluations[network.name], requirement.metric)
        self._clean = self._measures[CLEAN, 0]

    @property
    def obstacle(self) -> str | None:
        """Why the requirement means nothing here."""
        if math.isnan(self._clean.value):
            return f"its {self._requirement.metric} is undefined on these frames"
        if CRITERIA[self._requirement.metric].higher_is_better and not self._clean.value:
            return (
                f"its clean {self._requirement.metric} is 0. Check that its classes mean these "
                "objects, and do not merely share their names"
            )
        if self._requirement.of_clean and not self._clean.value:
            return f"its clean {self._requirement.metric} is 0, so no share of it is a limit"
        return None

    def _curve(self, condition: Variant) -> dict[int, _Measure]:
        tenths = sorted(tenth for name, tenth in self._measures if name == condition.name)
        return {tenth: self._measures[condition.name, tenth] for tenth in tenths}

    def _margins(self, condition: Variant) -> dict[int, float]:
        return {
            tenth: float(self._requirement.margin(one.value, self._clean.value))
            for tenth, one in self._curve(condition).items()
        }

    def run(self, runner: TrialRunner, clips: Sequence[Clip]) -> list[BreakingPoint]:
        count = self._clean.objects or self._clean.frames
        while probes := next_probes({one: self._margins(one) for one in self._conditions}, count):
            variants = [replace(one, severity=tenth / 10) for one, tenth in probes.items()]
            result = runner.run([self._network], [(clip, variants) for clip in clips], self._seed)
            if not result.networks:
                return []
            self._measures |= _measures(
                result.evaluations[self._network.name], self._requirement.metric
            )
        return [self._point(one) for one in self._conditions]

    def _point(self, condition: Variant) -> BreakingPoint:
        curve, margins = self._curve(condition), np.array([*self._margins(condition).values()])
        severities = np.array(list(curve)) / 10
        status: Status = (
            "already broken" if margins[0] < 0 else "breaks" if (margins < 0).any() else "never"
        )
        severity = float(first_crossing(severities, margins))
        low = high = None
        if self._clean.episodes >= _LEAST_EPISODES:
            margin, clean = self._requirement.margin, self._clean.resampled
            resampled = [margin(one.resampled, clean) for one in curve.values()]
            low, high = crossing_interval(severities, np.column_stack(resampled))
            low, high = min(low, severity), max(high, severity)
        own = condition.condition
        assert own is not None
        limit, limit_low, limit_high = (
            "" if at is None else own.describe(at, self._setting) for at in (severity, low, high)
        )
        # On a photo, fog is told as an optical depth, which rises.
        as_defined = self._setting.has_depth or not own.photo_wording
        return BreakingPoint(
            network=self._network.name,
            condition=condition.name,
            status=status,
            severity=severity if status == "breaks" else None,
            low=low,
            high=high,
            limit=limit,
            limit_low=limit_low,
            limit_high=limit_high,
            falls=as_defined and own.quantity(WORST) < own.quantity(MILDEST),
            objects=self._clean.objects,
            frames=sum(one.frames for one in curve.values()),
            measured={tenth / 10: one.value for tenth, one in curve.items()},
        )
