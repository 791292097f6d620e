"""`ResultSet`: the stored tables, with the figures that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harness.analysis.footage import flicker_table
from harness.analysis.slicing import sliced
from harness.conditions.catalog import CLEAN, GROUPS
from harness.conditions.variants import variant_name
from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.metrics import figures
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import summarise
from harness.metrics.scoring import split_list
from harness.metrics.slices import (
    ATTRIBUTES,
    CLASS,
    Slice,
    WeakSlice,
    object_table,
    usual_slices,
    weakest_slices,
)
from harness.metrics.thresholds import curves
from harness.store.tables import ResultTables

Conditions = str | Sequence[str] | None
_FRAME_SCORES = ("hits", "false_detections", "missed", "frame_score", "frame_map", "failure")


def _rows_of(table: pd.DataFrame, network: str) -> pd.DataFrame:
    """A run keeps each network's rows together, and a slice needs no copy."""
    rows = np.flatnonzero(table["network"] == network)
    together = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return table.iloc[rows[0] : rows[-1] + 1] if together else table.iloc[rows]


def _frames_under(frames: pd.DataFrame, conditions: Conditions) -> Array:
    """A mask. An entry is a condition, a group of them, or a variant such as `fog:3`."""
    if conditions is None:
        return np.full(len(frames), True)
    variants, keys = figures.grouping(frames, ["condition", "severity"])
    named: dict[str, list[int]] = {}
    for index, (name, severity) in enumerate(keys.to_numpy()):
        groups = [group for group, members in GROUPS.items() if name in members]
        for key in (name, variant_name(name, severity), *groups, "all"):
            named.setdefault(key, []).append(index)
    chosen = []
    for entry in split_list(conditions):
        if (key := entry.removesuffix(".0")) not in named:
            raise InputError(unknown_name("condition", entry, named))
        chosen += named[key]
    return np.isin(variants.of_frame, chosen)


class ResultSet(ResultTables):
    """It never changes: each method that would change it returns another."""

    def __repr__(self) -> str:
        return f"<ResultSet {self.path or 'in memory'}: {', '.join(self.networks)}>"

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        return {
            name: Evaluation(
                _rows_of(self.frames, name),
                self.truth,
                _rows_of(self.detections, name),
                self.manifest.network(name).classes,
                self.manifest.operating_confidence(name),
                self.manifest.settings,
                self.manifest.network(name).matching,
            )
            for name in self.networks
        }

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows of `summary.csv`."""
        return summarise(self.evaluations, self.latency)

    @property
    def overall(self) -> pd.DataFrame:
        """Each network's `all` row, indexed by its name."""
        return self.summary[self.summary["condition"] == "all"].set_index("network").iloc[:, 3:]

    def by(self, *columns: str) -> pd.DataFrame:
        """Every figure, for each network and each value of these columns of `frames`.

        `degraded` works as a column too.
        """
        for column in columns:
            if column not in (*self.frames.columns, "degraded"):
                raise InputError(unknown_name("column", column, [*self.frames.columns, "degraded"]))
        if not self.networks:
            raise InputError("this result set has no network that ran to the end.")
        keys = [column for column in dict.fromkeys(columns) if column != "network"]
        tables = {
            name: figures.figures(evaluation, keys, _rows_of(self.frames, name))
            for name, evaluation in self.evaluations.items()
        }
        return pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)

    def confusion(self, network: str, conditions: Conditions = None) -> pd.DataFrame:
        """Rows are predicted and columns actual."""
        return figures.confusion(*self._under(network, conditions))

    def per_class(self, network: str, conditions: Conditions = None) -> pd.DataFrame:
        return figures.per_class(*self._under(network, conditions))

    def curves(
        self, network: str, conditions: Conditions = None, thresholds: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Each class's precision, sensitivity and false detections against the threshold."""
        wanted = None if thresholds is None else np.atleast_1d(np.asarray(thresholds, float))
        return curves(*self._under(network, conditions), wanted)

    def objects(self, network: str, conditions: Conditions = None) -> pd.DataFrame:
        """Each object under each condition: its class, height and distance, and if it was found."""
        evaluation, frames = self._under(network, conditions)
        chosen = np.flatnonzero(frames[evaluation.matching.truth.frames])
        return object_table(evaluation, self.truth).take(chosen)

    def where(self, *terms: str) -> "ResultSet":
        """Scored on a slice of the objects alone, such as `where("person", "height<80")`."""
        return sliced(self, Slice.parse(terms)).scored()

    def under(self, conditions: Conditions) -> "ResultSet":
        """Only the frames under these conditions."""
        rows = self.frames[_frames_under(self.frames, conditions)]
        pairs = rows[["condition", "severity"]].drop_duplicates().to_numpy()
        return self.select(variants=list(map(tuple, pairs)))

    def slices(self, by: str | Sequence[str] = (CLASS, *ATTRIBUTES)) -> pd.DataFrame:
        """Every figure, for each network and each usual slice that holds any of its objects."""
        objects = pd.concat(map(self.objects, self.networks)).astype({"label": "category"})
        tables = []
        for name in split_list(by):
            if name not in (CLASS, *ATTRIBUTES):
                raise InputError(unknown_name("attribute", name, [CLASS, *ATTRIBUTES]))
            for title, part, _ in usual_slices(objects, name):
                tables.append(sliced(self, part).by().assign(by=name, slice=title))
        table = pd.concat(tables or [self.by().assign(by="", slice="")], ignore_index=True)
        keys = ["network", "by", "slice"]
        return table.query("objects > 0").set_index(keys).reset_index()

    @property
    def slices_on_clean(self) -> bool:
        """Clean frames show best what is hard about an object, unless they made its labels."""
        names = {record.name for record in self.manifest.conditions}
        return CLEAN in names and not self.manifest.self_labelled

    def weakest_slices(
        self, network: str, confidence: float | None = None, count: int = 3
    ) -> list[WeakSlice]:
        """`str` makes a sentence of each."""
        evaluation, frames = self._under(network, CLEAN if self.slices_on_clean else None)
        scored = evaluation if confidence is None else evaluation.at(confidence)
        objects = object_table(scored, self.truth)
        weak = weakest_slices(objects.take(np.flatnonzero(frames[objects["frame"]])), count)
        return [one._replace(in_clean_frames=not frames.all()) for one in weak]

    def flicker(self) -> pd.DataFrame:
        """For video: how often an object vanishes and returns, by network and condition."""
        return flicker_table(self)

    def _under(self, network: str, conditions: Conditions) -> tuple[Evaluation, Array]:
        if network not in self.networks:
            raise InputError(unknown_name("network", network, self.networks))
        evaluation = self.evaluations[network]
        return evaluation, _frames_under(evaluation.frames, conditions)

    def with_same_matches(self, **fields: object) -> "ResultSet":
        """A copy with other fields, which have no part in matching and so need none redone."""
        copy = replace(self, **fields)  # type: ignore[arg-type]
        vars(copy)["evaluations"] = self.evaluations
        return copy

    def scored(self) -> "ResultSet":
        """With the columns of `frames` that follow from the other tables."""
        scores = {
            column: np.concatenate(
                [getattr(one, column) for one in self.evaluations.values()] or [[]]
            )
            for column in _FRAME_SCORES
        }
        failure_type = "boolean" if np.isnan(scores["failure"]).any() else "bool"
        frames = self.frames.assign(**scores).astype({"failure": failure_type})
        return self.with_same_matches(frames=frames)

    def rescored(self, confidence: float) -> "ResultSet":
        """At another operating point. An alert knows only its own, so it is left empty."""
        manifest = self.manifest
        for record in manifest.networks:
            if confidence < record.lowest_confidence:
                raise InputError(
                    f"--confidence {confidence:g}: detections are stored only down to "
                    f"{record.lowest_confidence:g}."
                )
        moved = [one for one in self.networks if confidence != manifest.operating_confidence(one)]
        unalerted = self.without_alerts(moved)
        frames = unalerted.frames
        frames["picture"] = frames["clean_picture"] = pd.Series(index=frames.index, dtype="str")
        changed = replace(unalerted, frames=frames, path=None).with_manifest(
            settings=replace(manifest.settings, confidence=confidence),
            job=manifest.job and manifest.job | {"confidence": confidence},
            notes=(*manifest.notes, "Scored again from stored detections, so it has no pictures."),
        )
        return changed.scored()

    def write(self, folder: Path, pictures: Mapping[str, bytes] | None = None) -> "ResultSet":
        """Returns it as it now stands in `folder`, which the caller has claimed."""
        manifest = self.manifest.model_copy(update={"status": "complete"})
        written = self.with_same_matches(manifest=manifest, path=folder)
        written.save(folder, written.summary, pictures or {})
        return written


def load(folder: str | Path) -> ResultSet:
    """Opens a finished result set."""
    return ResultSet.read(Path(folder))
