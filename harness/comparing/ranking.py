"""One result set: its networks with intervals, the Pareto front, and which one to use."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from harness.comparing.criteria import ACCURACY_METRICS
from harness.comparing.latency import quantile_interval
from harness.comparing.resampling import Resampler
from harness.errors import InputError
from harness.scoring.figures import figures
from harness.store.result_set import ResultSet

DEFAULT_BUDGET_MS = 200.0


@dataclass(eq=False)
class Ranking:
    result: ResultSet
    budget_ms: float = DEFAULT_BUDGET_MS
    typed_latency: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.budget_ms > 0:
            raise InputError(
                f"--budget-ms {self.budget_ms:g}: give a number of milliseconds above 0."
            )

    def _row(self, name: str) -> dict[str, object]:
        judged = self.result.judged[name]
        values, resampler = (
            figures(judged).iloc[0],
            Resampler(judged, np.full(len(judged.frames), True)),
        )
        row: dict[str, object] = {
            "network": name,
            "classes": tuple(sorted(judged.scoring.scored(judged.classes))),
        }
        row |= {count: int(values[count]) for count in ("frames", "objects")}
        for metric in ACCURACY_METRICS:
            low, high = resampler.interval(metric, values[metric])
            row |= {metric: values[metric], f"{metric}_low": low, f"{metric}_high": high}
        samples = self.result.latency[self.result.latency["network"] == name]
        if name in self.typed_latency:
            latency, (low, high) = self.typed_latency[name], (math.nan, math.nan)
        else:
            latency, (low, high) = (
                float(samples["total_ms"].quantile(0.9)),
                quantile_interval(samples, 0.9),
            )
        return row | {
            "latency_p90_ms": latency,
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
        task, good, slow = (
            table[column].to_numpy()[:, None]
            for column in ("task", "sensitivity", "latency_p90_ms")
        )
        beaten = (
            (task == task.T)
            & (good <= good.T)
            & (slow >= slow.T)
            & ((good < good.T) | (slow > slow.T))
        )
        table["pareto"] = ~beaten.any(axis=1) & ~np.isnan(good + slow)[:, 0]
        table["within_budget"] = table["latency_p90_ms"] <= self.budget_ms
        fitting = table[table["within_budget"] & table["pareto"]]
        table["recommended"] = table.index.isin(fitting.groupby("task")["sensitivity"].idxmax())
        return table

    @property
    def recommended(self) -> list[str]:
        """One for each task that has a network within the budget."""
        return list(self.table.index[self.table["recommended"]])

    def _machine(self, network: str) -> str:
        timing = self.result.manifest.timing or {}
        if network in self.typed_latency:
            return "latency typed in"
        return (
            f"{'host only' if timing['device'] == 'host' else 'on the robot'}: "
            f"{timing['processor']}"
        )

    def _advise(self, rivals: pd.DataFrame) -> str:
        names = ", ".join(rivals.index)
        if rivals["sensitivity"].isna().all():
            return f"No recommendation among {names}: these frames hold nothing for them to find."
        if rivals["latency_p90_ms"].isna().all():
            return (
                f"{rivals['sensitivity'].idxmax()} is the most sensitive. "
                "No latency was measured, so no budget was checked."
            )
        if not rivals["recommended"].any():
            fastest = str(rivals["latency_p90_ms"].idxmin())
            return (
                f"None of {names} fits {self.budget_ms:g} ms. The fastest is {fastest}, "
                f"at {rivals['latency_p90_ms'][fastest]:.3g} ms p90 ({self._machine(fastest)})."
            )
        name = str(rivals["recommended"].idxmax())
        best = rivals.loc[name].to_dict()
        return (
            f"Use {name}: the most sensitive within {self.budget_ms:g} ms, with sensitivity "
            f"{best['sensitivity']:.3f} "
            f"over {best['objects']:,} objects, at {best['latency_p90_ms']:.3g} ms p90 "
            f"({self._machine(name)})."
        )

    @property
    def advice(self) -> list[str]:
        return [self._advise(rivals) for _, rivals in self.table.groupby("task")]
