"""One result set: its networks side by side, each at its own best threshold, and which to use."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.advice import Choice, advice_on, unlabelled_class_notes
from harness.analysis.criteria import ACCURACY_METRICS
from harness.analysis.latency import quantile_interval
from harness.analysis.playback import Driving
from harness.analysis.replay import Replay
from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_notes
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.catalog import METRICS, Slices
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import figures, grouping
from harness.metrics.significance import Estimate, spread
from harness.metrics.thresholds import (
    OperatingPoint,
    best_operating_point,
    can_hold_out,
    f1_score,
    shortest_threshold,
)

# Replay scores that are this close count as equal.
_TIE = 0.01
# A flood is more false detections than this in each frame, and than this for each hit.
_FLOOD_A_FRAME, _FLOOD_A_HIT = 2, 4


def _counts(evaluation: Evaluation) -> tuple[Array, Array, Array]:
    return evaluation.hits, evaluation.false_detections, evaluation.missed


@dataclass(eq=False)
class Ranking:
    result: ResultSet
    budget_ms: float
    typed_latency: Mapping[str, float] = field(default_factory=dict)
    driving: Driving = field(default_factory=Driving)
    max_false_per_frame: float | None = None
    regressed: frozenset[str] = frozenset()  # against a baseline, so not to be recommended

    def __post_init__(self) -> None:
        if not self.budget_ms > 0:
            raise InputError(
                f"--budget-ms {self.budget_ms:g}: give a number of milliseconds above 0."
            )
        if not 0 <= (self.max_false_per_frame or 0) < math.inf:
            raise InputError("--max-false-per-frame: give a number of 0 or more, such as 0.1.")

    @property
    def merit(self) -> str:
        """The column of `table` that thresholds, and without a replay networks, are chosen by."""
        return "f1" if self.max_false_per_frame is None else "sensitivity"

    def _judges_itself(self, name: str) -> bool:
        reference = self.result.manifest.reference
        own = self.result.manifest.network(name).fingerprint
        return reference is not None and reference.fingerprint in (None, own)

    @cached_property
    def points(self) -> dict[str, OperatingPoint]:
        """Where no threshold can be chosen, it is NaN, and the figures are those of the run."""
        points = {}
        for name, evaluation in self.result.evaluations.items():
            blocked = evaluation.scoring.partial_labels or self._judges_itself(name)
            if blocked or not len(evaluation.truth_rows):
                points[name] = OperatingPoint(math.nan, evaluation)
            else:
                points[name] = best_operating_point(evaluation, self.max_false_per_frame)
        return points

    def threshold(self, name: str) -> float:
        """The network's best, in as few digits as keep the same detections."""
        evaluation, confidence = self.result.evaluations[name], self.points[name].confidence
        if not math.isfinite(confidence):
            return math.nan
        return shortest_threshold(confidence, evaluation.stored_confidences)

    @property
    def holds_out(self) -> bool:
        """Whether there are enough groups to score a threshold on frames that did not choose it."""
        return all(map(can_hold_out, self.result.evaluations.values()))

    @cached_property
    def replay(self) -> Replay:
        chosen = {name: self.threshold(name) for name in self.points}
        confidences = {name: one for name, one in chosen.items() if not math.isnan(one)}
        return Replay(self.result, self.typed_latency, self.driving, confidences)

    @cached_property
    def _bootstraps(self) -> dict[str, Bootstrap]:
        held_out = {name: point.held_out for name, point in self.points.items()}
        return {
            name: Bootstrap(one, np.full(len(one.frames), True)) for name, one in held_out.items()
        }

    def _latency(self, name: str) -> dict[str, object]:
        samples = self.result.latency[self.result.latency["network"] == name]
        unused = name in self.typed_latency or self.result.manifest.throttled
        low, high = (math.nan, math.nan) if unused else quantile_interval(samples, 0.9)
        place = (self.result.manifest.timing or {}).get("device", "")
        p90 = self.replay.latency_ms.get(name, math.nan)
        return {
            "latency_p90_ms": p90,
            "latency_p90_ms_low": low,
            "latency_p90_ms_high": high,
            "latency_from": "typed" if name in self.typed_latency else place * (p90 >= 0),
        }

    def _row(self, name: str) -> dict[str, object]:
        run, (confidence, held_out) = self.result.evaluations[name], self.points[name]
        as_run = figures(run).iloc[0]
        known = np.array([*run.scoring.scored(run.known)])
        by_labels = len(run.present) and not self.result.manifest.self_labelled
        row: dict[str, Any] = {
            "network": name,
            "classes": tuple(sorted(known[run.present] if by_labels else known)),
            "confidence": confidence if math.isfinite(confidence) else math.nan,
            "frames": int(as_run["frames"]),
            "objects": int(as_run["objects"]),
            "hits": int(held_out.hits.sum()),
        }
        has_false = not math.isnan(as_run["false_detections"])
        totals = [one.sum() for one in _counts(held_out)]
        row["false_detections"] = totals[1] if has_false else math.nan
        row["f1"] = float(f1_score(*totals)) if has_false else math.nan
        everything = Slices(held_out, grouping(run.frames, ())[0])
        for metric in ACCURACY_METRICS:
            # An alert holds only at the confidence that it ran at.
            if METRICS[metric].needs_alert or math.isnan(as_run[metric]):
                bootstrap, value = Bootstrap(run, np.full(len(run.frames), True)), as_run[metric]
            else:
                bootstrap, value = self._bootstraps[name], METRICS[metric].value(everything)[0]
            low, high = bootstrap.interval(metric, value)
            row |= {metric: value, f"{metric}_low": low, f"{metric}_high": high}
        row |= {f"run_{metric}": as_run[metric] for metric in ("sensitivity", "false_per_frame")}
        detections = {"run_confidence": run.confidence, "detections": len(run.matching.found)}
        return row | detections | self._latency(name)

    @cached_property
    def _figures(self) -> pd.DataFrame:
        if not self.result.networks:
            raise InputError(f"{self.result.path}: every network in it is broken.")
        table = pd.DataFrame(map(self._row, self.result.networks)).set_index("network")
        table["task"] = pd.factorize(table.pop("classes"))[0]
        on_robot = table["latency_from"].isin(["robot", "typed"])
        rivals = (table["task"] * 2 + on_robot).to_numpy()[:, None]
        good, slow = (table[one].to_numpy(float)[:, None] for one in (self.merit, "latency_p90_ms"))
        no_better = (rivals == rivals.T) & (good <= good.T) & (slow >= slow.T)
        beaten = no_better & ((good < good.T) | (slow > slow.T))
        table["pareto"] = ~beaten.any(axis=1) & ~np.isnan(good + slow)[:, 0]
        timed = on_robot.groupby(table["task"]).transform("all")
        within = (table["latency_p90_ms"] <= self.budget_ms).astype("boolean")
        table["within_budget"] = within.where(timed)
        replayed = {"in_time": "in_time", "replay_score": "score", "confirmed_at_m": "distance_m"}
        is_sound = timed.any() and self.replay.sound
        for column, source in replayed.items():
            table[column] = self.replay.table[source].where(timed) if is_sound else math.nan
        return table

    @cached_property
    def table(self) -> pd.DataFrame:
        """Networks are rivals, and share a `task`, where they know the same labelled classes."""
        return self._figures.assign(recommended=self._figures.index.isin(self.recommended))

    def _set_aside(self, name: str, row: Mapping[Any, Any]) -> str:
        """Why a network cannot be chosen, if it cannot."""
        if self._judges_itself(name):
            return "is the reference, so these labels cannot judge it"
        if math.isnan(row["confidence"]):
            budget = self.max_false_per_frame
            return "finds nothing" + ("" if budget is None else f" within {budget:g} false a frame")
        if not row["hits"]:
            return "finds too little for any threshold to carry over to other frames"
        false = row["false_detections"]
        if false > max(_FLOOD_A_FRAME * row["frames"], _FLOOD_A_HIT * row["hits"]):
            return f"floods the picture, with {row['false_per_frame']:.1f} false detections a frame"
        return ""

    def _lead(self, name: str, rival: str) -> Estimate:
        def samples(one: Bootstrap) -> Array:
            if self.merit == "f1":
                return f1_score(*map(one.total, _counts(one.evaluation)))
            return one.samples(self.merit)

        ours, theirs = self._bootstraps[name], self._bootstraps[rival]
        value = self._figures[self.merit][name] - self._figures[self.merit][rival]
        return Estimate(value, spread(samples(ours) - samples(theirs), ours.units), ours.units - 1)

    def _in_order(self, rivals: pd.DataFrame) -> list[str]:
        """The best first: by the replay, where it was played at a robot's latencies."""
        keys = [self.merit, "ap50", "false_per_frame", "detections"]
        rivals = rivals.sort_values(keys, ascending=[False, False, True, True], kind="stable")
        order = []
        while rivals["replay_score"].notna().any():
            leaders = rivals[rivals["replay_score"] >= rivals["replay_score"].max() - _TIE]
            order.append(str(leaders["confirmed_at_m"].fillna(0).idxmax()))
            rivals = rivals.drop(index=order[-1])
        return [*order, *rivals.index]

    def _choice(self, rivals: pd.DataFrame) -> Choice:
        reasons = {
            str(n): self._set_aside(str(n), row) for n, row in rivals.to_dict("index").items()
        }
        aside = {name: reason for name, reason in reasons.items() if reason}
        able = rivals.drop(index=list(aside)).dropna(subset="confidence")
        fitting = able[able["within_budget"].fillna(True)]
        order, lead = self._in_order(fitting if len(fitting) else able), None
        replayed = bool(able["replay_score"].notna().any())
        if len(order) > 1:
            lead = (self.replay.lead if replayed else self._lead)(*order[:2])
        contested = sum(not self._judges_itself(name) for name in rivals.index) > 1
        has_winner = contested and len(fitting) > 0 and order[0] not in self.regressed
        return Choice(rivals, aside, order, lead, replayed, order[0] if has_winner else None)

    @cached_property
    def choices(self) -> list[Choice]:
        return [self._choice(rivals) for _, rivals in self._figures.groupby("task")]

    @property
    def recommended(self) -> list[str]:
        """One for each task where the evidence supports a choice."""
        return [choice.winner for choice in self.choices if choice.winner]

    @property
    def advice(self) -> list[str]:
        manifest = self.result.manifest
        choices = [sentence for choice in self.choices for sentence in advice_on(choice, self)]
        notes = (
            *manifest.reference_notes,
            *unlabelled_class_notes(self.result),
            *soak_notes(self.result),
        )
        return list(dict.fromkeys([*manifest.throttling_notes, *choices, *notes]))
