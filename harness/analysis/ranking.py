"""One result set: its networks with intervals, the Pareto front, and which one to use."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.criteria import ACCURACY_METRICS
from harness.analysis.latency import quantile_interval
from harness.analysis.playback import Driving
from harness.analysis.replay import Replay
from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_notes
from harness.core.errors import InputError
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.figures import figures

# Shares confirmed in time that are this close count as equal.
_TIE = 0.01


def _best(rivals: pd.DataFrame) -> str:
    """By the replay, where there is one."""
    if rivals["in_time"].isna().all():
        return str(rivals.loc[rivals["pareto"], "sensitivity"].idxmax())
    leaders = rivals[rivals["in_time"] >= rivals["in_time"].max() - _TIE]
    return str(leaders.sort_values(["confirmed_at_m", "sensitivity"], ascending=False).index[0])


@dataclass(eq=False)
class Ranking:
    result: ResultSet
    budget_ms: float
    typed_latency: Mapping[str, float] = field(default_factory=dict)
    driving: Driving = field(default_factory=Driving)

    def __post_init__(self) -> None:
        if not self.budget_ms > 0:
            raise InputError(
                f"--budget-ms {self.budget_ms:g}: give a number of milliseconds above 0."
            )

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.result, self.typed_latency, self.driving)

    def _row(self, name: str) -> dict[str, object]:
        evaluation = self.result.evaluations[name]
        values = figures(evaluation).iloc[0]
        bootstrap = Bootstrap(evaluation, np.full(len(evaluation.frames), True))
        classes = tuple(sorted(evaluation.scoring.scored(evaluation.classes)))
        row: dict[str, object] = {"network": name, "classes": classes}
        row |= {count: int(values[count]) for count in ("frames", "objects")}
        for metric in ACCURACY_METRICS:
            low, high = bootstrap.interval(metric, values[metric])
            row |= {metric: values[metric], f"{metric}_low": low, f"{metric}_high": high}
        samples = self.result.latency[self.result.latency["network"] == name]
        unused = name in self.typed_latency or self.result.manifest.throttled
        low, high = (math.nan, math.nan) if unused else quantile_interval(samples, 0.9)
        return row | {
            "latency_p90_ms": self.replay.latency_ms.get(name, math.nan),
            "latency_p90_ms_low": low,
            "latency_p90_ms_high": high,
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """Networks are rivals only where they are scored on the same classes."""
        if not self.result.networks:
            raise InputError(f"{self.result.path}: every network in it is broken.")
        table = pd.DataFrame(map(self._row, self.result.networks)).set_index("network")
        table["task"] = pd.factorize(table.pop("classes"))[0]
        columns = ("task", "sensitivity", "latency_p90_ms")
        task, good, slow = (table[column].to_numpy()[:, None] for column in columns)
        no_better = (task == task.T) & (good <= good.T) & (slow >= slow.T)
        beaten = no_better & ((good < good.T) | (slow > slow.T))
        table["pareto"] = ~beaten.any(axis=1) & ~np.isnan(good + slow)[:, 0]
        table["within_budget"] = table["latency_p90_ms"] <= self.budget_ms
        for column, source in (("in_time", "in_time"), ("confirmed_at_m", "distance_m")):
            table[column] = self.replay.table[source] if self.replay.sound else math.nan
        fitting = table[table["within_budget"] & table["sensitivity"].notna()]
        table["recommended"] = table.index.isin([_best(own) for _, own in fitting.groupby("task")])
        return table

    @property
    def recommended(self) -> list[str]:
        """One for each task that has a network within the budget."""
        return list(self.table.index[self.table["recommended"]])

    def _machine(self, network: str) -> str:
        timing = self.result.manifest.timing or {}
        if network in self.typed_latency:
            return "latency typed in"
        place = "host only" if timing["device"] == "host" else "on the robot"
        return f"{place}: {timing['processor']}"

    def _replay_reason(self, name: str, rivals: pd.DataFrame) -> str:
        rows = self.replay.table.to_dict("index")
        own, others = rows[name], rivals.drop(index=name).dropna(subset="in_time")
        reason = (
            f"at {own['latency_ms']:.4g} ms a frame ({self._machine(name)}) it confirms "
            f"{own['in_time']:.0%} of {own['approached']:,} objects in time to stop"
        )
        if not math.isnan(own["distance_m"]):
            reason += f", {own['distance_m']:.2f} m off on average"
        if not math.isnan(own["false_alarms"]):
            reason += f", with {own['false_alarms_per_minute']:.1f} false alarms a minute"
        if not len(others):
            return reason
        second = _best(others)
        rival, lead = rows[second], self.replay.lead(name, second)
        reason += f"; {second}, at {rival['latency_ms']:.4g} ms, confirms {rival['in_time']:.0%}"
        if lead.value <= _TIE and rival["distance_m"] < own["distance_m"]:
            return f"{reason}, but later, {rival['distance_m']:.2f} m off"
        return reason if lead.interval[0] > 0 else f"{reason}, a gap that could be chance"

    def _advise(self, rivals: pd.DataFrame) -> str:
        names = ", ".join(rivals.index)
        if rivals["sensitivity"].isna().all():
            return f"No recommendation among {names}: these frames hold nothing for them to find."
        if rivals["latency_p90_ms"].isna().all():
            measured = "can be trusted" if self.result.manifest.throttled else "was measured"
            return (
                f"{rivals['sensitivity'].idxmax()} is the most sensitive. "
                f"No latency {measured}, so no budget was checked."
            )
        replayed = rivals["in_time"].notna().any()
        if not rivals["recommended"].any():
            fastest = str(rivals["latency_p90_ms"].idxmin())
            verdict = (
                f"None of {names} fits {self.budget_ms:g} ms. The fastest is {fastest}, "
                f"at {rivals['latency_p90_ms'][fastest]:.3g} ms p90 ({self._machine(fastest)})."
            )
            if not replayed:
                return verdict
            name = _best(rivals)
            return f"{verdict} Budget aside, use {name}: {self._replay_reason(name, rivals)}."
        name = str(rivals["recommended"].idxmax())
        if replayed:
            return f"Use {name}: {self._replay_reason(name, rivals[rivals['within_budget']])}."
        best = rivals.loc[name].to_dict()
        return (
            f"Use {name}: the most sensitive within {self.budget_ms:g} ms, with sensitivity "
            f"{best['sensitivity']:.3f} "
            f"over {best['objects']:,} objects, at {best['latency_p90_ms']:.3g} ms p90 "
            f"({self._machine(name)})."
        )

    @property
    def advice(self) -> list[str]:
        choices = [self._advise(rivals) for _, rivals in self.table.groupby("task")]
        return [*self.result.manifest.throttling_notes, *choices, *soak_notes(self.result)]
