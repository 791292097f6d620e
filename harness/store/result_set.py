"""A result set: four tables and a manifest, from which every figure is computed."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.core.files import replacing, write_bytes
from harness.metrics import figures
from harness.metrics.evaluation import Evaluation
from harness.metrics.summary import summarise
from harness.store.folder import PICTURES, REPORT_FILE, SUMMARY_FILE, TABLES
from harness.store.manifest import Manifest
from harness.store.spreadsheet import write_csv

_ROWS_A_GROUP = 2**16


def _rows_of(table: pd.DataFrame, network: str) -> pd.DataFrame:
    """A run keeps each network's rows together, and a slice needs no copy."""
    rows = np.flatnonzero(table["network"] == network)
    together = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return table.iloc[rows[0] : rows[-1] + 1] if together else table.iloc[rows]


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """Small row groups save memory, but each repeats all the names of a categorical column."""
    names = [len(table[column].cat.categories) for column in table.select_dtypes("category")]
    rows = max(_ROWS_A_GROUP, 16 * max(names, default=0))
    table.to_parquet(path, index=False, compression="zstd", row_group_size=rows)


@dataclass(eq=False, repr=False)
class ResultSet:
    manifest: Manifest
    frames: pd.DataFrame
    truth: pd.DataFrame
    detections: pd.DataFrame
    latency: pd.DataFrame
    path: Path | None = field(default=None)

    def __repr__(self) -> str:
        return f"<ResultSet {self.path or 'in memory'}: {', '.join(self.networks)}>"

    @property
    def networks(self) -> list[str]:
        """Those that ran to the end."""
        return [record.name for record in self.manifest.networks if record.status == "ok"]

    @property
    def broken(self) -> dict[str, str]:
        """The cause for each network that did not."""
        return {
            record.name: record.error or ""
            for record in self.manifest.networks
            if record.status != "ok"
        }

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        manifest = self.manifest
        return {
            name: Evaluation(
                _rows_of(self.frames, name),
                self.truth,
                _rows_of(self.detections, name),
                manifest.network(name).classes,
                manifest.operating_confidence(name),
                manifest.settings,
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
        """Every figure per network and per value of the given columns of `frames`, or of
        `degraded`.
        """
        for column in columns:
            if column not in (*self.frames.columns, "degraded"):
                raise InputError(unknown_name("column", column, [*self.frames.columns, "degraded"]))
        if not self.evaluations:
            raise InputError("this result set has no network that ran to the end.")
        keys = [column for column in columns if column != "network"]
        tables = {
            name: figures.figures(evaluation, keys) for name, evaluation in self.evaluations.items()
        }
        return pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)

    def confusion(self, network: str, conditions: Sequence[str] | None = None) -> pd.DataFrame:
        """Rows are predicted and columns actual."""
        return figures.confusion(*self._under(network, conditions))

    def per_class(self, network: str, conditions: Sequence[str] | None = None) -> pd.DataFrame:
        return figures.per_class(*self._under(network, conditions))

    def _under(self, network: str, conditions: Sequence[str] | None) -> tuple[Evaluation, Array]:
        if network not in self.evaluations:
            raise InputError(unknown_name("network", network, self.evaluations))
        names = self.evaluations[network].frames["condition"]
        wanted = (
            names.unique()
            if conditions is None
            else [conditions]
            if isinstance(conditions, str)
            else conditions
        )
        for name in set(wanted) - set(names.unique()):
            raise InputError(unknown_name("condition", name, names.unique()))
        return self.evaluations[network], names.isin(wanted).to_numpy()

    def scored(self) -> "ResultSet":
        """Fills the columns of `frames` that follow from the other tables."""
        for column in ("hits", "false", "missed", "frame_score", "frame_map", "failure"):
            parts = [getattr(evaluation, column) for evaluation in self.evaluations.values()]
            self.frames["false_detections" if column == "false" else column] = np.concatenate(
                parts or [[]]
            )
        self.frames["failure"] = self.frames["failure"].astype(
            "boolean" if self.frames["failure"].hasnans else bool
        )
        return self

    def rescored(self, confidence: float) -> "ResultSet":
        """The same detections at another operating point. Alerts know only their own, and are left
        empty.
        """
        settings = replace(self.manifest.settings, confidence=confidence)
        records = []
        frames = self.frames.copy(deep=False)
        for record in self.manifest.networks:
            if confidence < record.lowest_confidence:
                raise InputError(
                    f"--confidence {confidence:g}: detections are stored only down to "
                    f"{record.lowest_confidence:g}."
                )
            unchanged = confidence == self.manifest.operating_confidence(record.name)
            records.append(
                record
                if unchanged
                else record.model_copy(update={"alert": None, "alert_threshold": None})
            )
            if not unchanged:
                frames.loc[frames["network"] == record.name, ["alert", "warning"]] = np.nan
        frames["picture"] = pd.Series(index=frames.index, dtype="str")
        notes = (
            *self.manifest.notes,
            "Scored again from stored detections, so it has no pictures.",
        )
        manifest = self.manifest.model_copy(
            update={"settings": settings, "networks": tuple(records), "notes": notes}
        )
        return ResultSet(manifest, frames, self.truth, self.detections, self.latency).scored()

    def select(
        self,
        networks: Collection[str] | None = None,
        scenarios: Collection[str] | None = None,
        variants: Collection[tuple[str, float]] | None = None,
    ) -> "ResultSet":
        """A part of it, in memory. A variant is a condition and a severity."""
        old = self.manifest
        manifest = old.model_copy(
            update={
                "networks": tuple(
                    one for one in old.networks if networks is None or one.name in networks
                ),
                "scenarios": tuple(
                    one for one in old.scenarios if scenarios is None or one.name in scenarios
                ),
                "conditions": tuple(
                    one
                    for one in old.conditions
                    if variants is None or (one.name, one.severity) in variants
                ),
            }
        )
        names = [one.name for one in manifest.networks]
        kept = (
            self.frames["network"].isin(names).to_numpy()
            & self.frames["scenario"].isin([one.name for one in manifest.scenarios]).to_numpy()
            & pd.MultiIndex.from_frame(self.frames[["condition", "severity"]]).isin(
                [(one.name, one.severity) for one in manifest.conditions]
            )
        )
        frames = self.frames[kept].reset_index(drop=True)
        detections = self.detections[kept[self.detections["row"].to_numpy()]].reset_index(drop=True)
        detections["row"] = (kept.cumsum() - 1)[detections["row"].to_numpy()]
        truth = self.truth[self.truth["frame_id"].isin(frames["frame_id"])].reset_index(drop=True)
        return ResultSet(
            manifest,
            frames,
            truth,
            detections,
            self.latency[self.latency["network"].isin(names)],
            self.path,
        )

    def without(self, broken: Mapping[str, str]) -> "ResultSet":
        """With these networks recorded as broken, for these causes."""
        rest = self.select([name for name in self.networks if name not in broken])
        records = tuple(
            one.model_copy(update={"status": "broken", "error": broken[one.name]})
            if one.name in broken
            else one
            for one in self.manifest.networks
        )
        return replace(rest, manifest=self.manifest.model_copy(update={"networks": records}))

    def write(self, folder: Path, pictures: Mapping[str, bytes] | None = None) -> None:
        """The manifest says `complete` only once everything else is on disk."""
        summary = self.summary
        self.manifest.model_copy(update={"status": "running"}).write(folder)
        shutil.rmtree(folder / PICTURES, ignore_errors=True)
        (folder / REPORT_FILE).unlink(missing_ok=True)  # it describes what was here before
        for name, content in (pictures or {}).items():
            write_bytes(folder / name, content)
        for table in TABLES:
            with replacing(folder / f"{table}.parquet") as scratch:
                _write_table(getattr(self, table), scratch)
        write_csv(summary, folder / SUMMARY_FILE)
        self.manifest = self.manifest.model_copy(update={"status": "complete"})
        self.manifest.write(folder)
        self.path = folder


def load(folder: str | Path) -> ResultSet:
    """Opens a finished result set."""
    path = Path(folder)
    manifest = Manifest.read(path)
    if manifest.status != "complete":
        raise InputError(
            f"{path}: this result set is unfinished. "
            "Repeat the command that began it, and it resumes."
        )
    tables = []
    for table in TABLES:
        try:
            tables.append(pd.read_parquet(path / f"{table}.parquet"))
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path / table}.parquet: missing or damaged ({error}). Run it again."
            ) from error
    frames, truth, detections, latency = tables
    return ResultSet(manifest, frames, truth, detections, latency, path)
