"""How well a simulated result set predicts a real one, cell by cell."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.core.errors import InputError
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import class_counts, grouping
from harness.metrics.groups import defined_mean

_VARIANT = ["condition", "severity"]


def _by_class(evaluation: Evaluation) -> pd.DataFrame:
    """Hits and objects, for each variant and each class that appears."""
    groups, keys = grouping(evaluation.frames, _VARIANT)
    counts = class_counts(evaluation, groups)
    labels = pd.DataFrame({"label": [evaluation.scoring.key(name) for name in evaluation.classes]})
    table = keys.astype({"condition": str}).merge(labels, how="cross")
    table = table.assign(sensitivity=counts.sensitivity.ravel(), objects=counts.actual.ravel())
    return table[table["objects"] > 0]


def _agreement(cells: pd.DataFrame) -> dict[str, float]:
    varies = (cells[["simulated", "real"]].nunique() > 1).all() and len(cells) > 2
    return {
        "cells": len(cells),
        "spearman": cells["simulated"].corr(cells["real"], "spearman") if varies else math.nan,
        "absolute_gap": float(defined_mean(np.abs(cells["gap"].to_numpy()))),
        "gap": float(defined_mean(cells["gap"].to_numpy())),
    }


@dataclass(eq=False)
class Realism:
    simulated: ResultSet
    real: ResultSet

    def __post_init__(self) -> None:
        if not self.networks:
            raise InputError(
                f"{self.simulated.path} and {self.real.path} have no network in common, with the "
                "same name, weights and confidence. Run both with the same --network."
            )
        if not len(self._degraded):
            raise InputError(
                f"{self.simulated.path} and {self.real.path} have no class under a condition in "
                "common. Run both on labelled frames, with the same --conditions, such as all."
            )

    @cached_property
    def networks(self) -> list[str]:
        simulated, real = self.simulated.manifest, self.real.manifest
        return [
            name
            for name in self.simulated.networks
            if name in self.real.networks
            and simulated.operating_confidence(name) == real.operating_confidence(name)
            # A detector written in Python has no fingerprint that lasts.
            and (
                simulated.network(name).fingerprint == real.network(name).fingerprint
                or simulated.network(name).runtime == real.network(name).runtime == "Python"
            )
        ]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Sensitivity over the classes that both show. A positive gap flatters the network."""
        alike = [
            (one.name, one.severity)
            for one in self.simulated.manifest.conditions
            if one in self.real.manifest.conditions
        ]
        simulated, real = (
            pd.concat(
                {name: _by_class(result.evaluations[name]) for name in self.networks},
                names=["network"],
            ).reset_index("network")
            for result in (self.simulated, self.real)
        )
        both = simulated.merge(real, on=["network", *_VARIANT, "label"])
        both = both[pd.MultiIndex.from_frame(both[_VARIANT]).isin(alike)]
        cells = both.groupby(["network", *_VARIANT], sort=False, as_index=False).agg(
            simulated=("sensitivity_x", "mean"),
            real=("sensitivity_y", "mean"),
            simulated_objects=("objects_x", "sum"),
            real_objects=("objects_y", "sum"),
        )
        return cells.assign(gap=cells["simulated"] - cells["real"])

    @property
    def _degraded(self) -> pd.DataFrame:
        return self.cells[self.cells["condition"] != CLEAN]

    def _by(self, cells: pd.DataFrame, column: str) -> pd.DataFrame:
        rows = {value: _agreement(own) for value, own in cells.groupby(column)}
        return pd.DataFrame(rows.values(), pd.Index(list(rows), name=column))

    @property
    def overall(self) -> dict[str, float]:
        """`cells`, `spearman`, and the mean `absolute_gap` and `gap`, over degraded cells."""
        return _agreement(self._degraded)

    @property
    def by_severity(self) -> pd.DataFrame:
        """Severity alone makes the two rise and fall together, so this is the harder test."""
        return self._by(self.cells, "severity")

    @property
    def by_condition(self) -> pd.DataFrame:
        """Those that disagree most come first."""
        return self._by(self._degraded, "condition").sort_values("absolute_gap", ascending=False)

    @property
    def notes(self) -> list[str]:
        simulated, real = self.simulated.manifest, self.real.manifest
        notes = []
        names = dict.fromkeys([*self.simulated.networks, *self.real.networks])
        if others := [name for name in names if name not in self.networks]:
            notes.append(f"Left out, since they are not the same in both: {', '.join(others)}.")
        versions = {one.name: one.version for one in real.conditions}
        shared = (one for one in simulated.conditions if one.name in versions)
        if changed := {one.name for one in shared if one.version != versions[one.name]}:
            notes.append(f"Left out, since their versions differ: {', '.join(sorted(changed))}.")
        if len({one.has_depth for one in (*simulated.scenarios, *real.scenarios)}) > 1:
            notes.append(
                "Only some of these frames have depth, so a severity of weather or shadows means "
                "one thing there and another on photos. `sensor: webcam` in a scenario mends that."
            )
        return notes
