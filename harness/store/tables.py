"""A result set as it is stored: a manifest and four tables. Nothing here scores anything."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.files import replacing, write_bytes
from harness.core.writer import Writer
from harness.store.folder import SUMMARY_FILE, TABLES, staged
from harness.store.manifest import Manifest

_ROWS_A_GROUP = 2**16


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_formula else cell


def as_csv(table: pd.DataFrame) -> bytes:
    """In which a name can never become a spreadsheet's formula."""
    texts = {
        name: table[name].map(_as_text) for name in table.select_dtypes(exclude=["number", "bool"])
    }
    return table.assign(**texts).rename(columns=_as_text).to_csv(index=False).encode()  # type: ignore[arg-type]


def write_csv(table: pd.DataFrame, path: Path, writer: Writer) -> None:
    """CSV has no room for a signature, so an earlier table of ours is known by its header."""
    content, ours = as_csv(table), False
    if path.is_file():
        with path.open("rb") as file:
            ours = file.readline(len(content)) == content[: content.index(b"\n") + 1]
    writer.write(path, content, ours=ours)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Small row groups save memory, but each repeats all the names of a categorical column."""
    names = [len(table[column].cat.categories) for column in table.select_dtypes("category")]
    rows = max(_ROWS_A_GROUP, 16 * max(names, default=0))
    with replacing(path) as scratch, scratch.open("wb") as file:
        table.to_parquet(file, index=False, compression="zstd", row_group_size=rows)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        # Not a Python file: Arrow's threads may free one while Python exits, which aborts it.
        with pyarrow.OSFile(os.fsencode(path)) as file:
            return pd.read_parquet(file)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: missing or damaged ({error}). Run it again.") from error


@dataclass(frozen=True, eq=False, repr=False)
class ResultTables:
    manifest: Manifest
    frames: pd.DataFrame
    truth: pd.DataFrame
    detections: pd.DataFrame
    latency: pd.DataFrame
    path: Path | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        manifest = Manifest.read(folder)
        if manifest.status != "complete":
            raise InputError(
                f"{folder}: this result set is unfinished. "
                "Repeat the command that began it, and it resumes."
            )
        tables = {name: _read_table(folder / f"{name}.parquet") for name in TABLES}
        return cls(manifest, path=folder, **tables)

    def save(self, folder: Path, summary: pd.DataFrame, pictures: Mapping[str, bytes]) -> None:
        with staged(folder, self.manifest) as stage:
            for name, content in {**pictures, SUMMARY_FILE: as_csv(summary)}.items():
                write_bytes(stage / name, content)
            for name in TABLES:
                write_table(getattr(self, name), stage / f"{name}.parquet")

    @property
    def networks(self) -> list[str]:
        """Those that ran to the end."""
        return [record.name for record in self.manifest.networks if record.status == "ok"]

    @property
    def broken(self) -> dict[str, str]:
        """The cause for each network that did not."""
        records = self.manifest.networks
        return {one.name: one.error or "" for one in records if one.status != "ok"}

    def with_manifest(self, **fields: Any) -> Self:
        return replace(self, manifest=self.manifest.model_copy(update=fields))

    def without_alerts(self, networks: Collection[str]) -> Self:
        """With the alerts of these networks left empty."""
        emptied = {"alert": None, "alert_threshold": None}
        records = tuple(
            one.model_copy(update=emptied) if one.name in networks else one
            for one in self.manifest.networks
        )
        frames = self.frames.copy(deep=False)
        frames.loc[frames["network"].isin(networks), ["alert", "warning"]] = np.nan
        return replace(self, frames=frames).with_manifest(networks=records)

    def with_rows(self, rows: Array) -> Self:
        """Only these rows of `frames`, in this order, with their detections and truth."""
        new_row = np.full(len(self.frames), -1)
        new_row[rows] = np.arange(len(rows))
        detections = self.detections.assign(row=new_row[self.detections["row"].to_numpy()])
        detections = detections[detections["row"] >= 0].sort_values("row", kind="stable")
        frames = self.frames.iloc[rows].reset_index(drop=True)
        truth = self.truth[self.truth["frame_id"].isin(frames["frame_id"])]
        return replace(
            self,
            frames=frames,
            truth=truth.reset_index(drop=True),
            detections=detections.reset_index(drop=True),
        )

    def select(
        self,
        networks: Collection[str] | None = None,
        scenarios: Collection[str] | None = None,
        variants: Collection[tuple[str, float]] | None = None,
    ) -> Self:
        """A part of it, in memory. A variant is a condition and a severity."""
        old, frames = self.manifest, self.frames
        # A lone name would otherwise choose every name that is a part of it.
        networks = [networks] if isinstance(networks, str) else networks
        scenarios = [scenarios] if isinstance(scenarios, str) else scenarios
        records = [one for one in old.networks if networks is None or one.name in networks]
        sources = [one for one in old.scenarios if scenarios is None or one.name in scenarios]
        conditions = [
            one
            for one in old.conditions
            if variants is None or (one.name, one.severity) in variants
        ]
        names = [one.name for one in records]
        kept = (
            frames["network"].isin(names).to_numpy()
            & frames["scenario"].isin([one.name for one in sources]).to_numpy()
            & pd.MultiIndex.from_frame(frames[["condition", "severity"]]).isin(
                [(one.name, one.severity) for one in conditions]
            )
        )
        part = self.with_rows(np.flatnonzero(kept)).with_manifest(
            networks=tuple(records), scenarios=tuple(sources), conditions=tuple(conditions)
        )
        return replace(part, latency=self.latency[self.latency["network"].isin(names)])

    def without(self, broken: Mapping[str, str]) -> Self:
        """With these networks recorded as broken, for these causes."""
        records = tuple(
            one.model_copy(update={"status": "broken", "error": broken[one.name]})
            if one.name in broken
            else one
            for one in self.manifest.networks
        )
        working = [name for name in self.networks if name not in broken]
        return self.select(working).with_manifest(networks=records)
