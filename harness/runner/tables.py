"""Builds a result set from what the pipeline brought back."""

import platform
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import cv2
import numpy as np
import pandas as pd

from harness.analysis.advice import unlabelled_class_notes
from harness.analysis.result_set import ResultSet
from harness.conditions.variants import in_order
from harness.core import machine
from harness.core.boxes import LOWEST_CONFIDENCE, Array, Detections
from harness.core.digests import digest
from harness.core.errors import first_few
from harness.core.frames import Truth
from harness.inference.timing import COLUMNS
from harness.metrics.evaluation import CORNERS
from harness.metrics.scoring import Scoring, unknown_to_all
from harness.networks.network import Network
from harness.runner.frame_table import as_categories, source_frames
from harness.runner.plan import portable, stored_origin
from harness.runner.tasks import CUSTOM_PIXELS
from harness.runner.units import FrameFacts, Unit, UnitResult
from harness.store.manifest import ConditionRecord, Manifest, NetworkRecord, ScenarioRecord

LATENCY_TYPES: dict[str, Any] = {"network": "str", "round": int, "sample": int} | {
    f"{part}_ms": float for part in (*COLUMNS, "baseline")
}
_PACKAGES = ("eyechart", "numpy", "ai-edge-litert", "mujoco", "pandas")
_PLACE = ["scenario", "episode", "frame"]
_VARIANT_PLACE = ["network", *_PLACE, "condition", "severity"]
_TRUTH_TYPES: dict[str, Any] = dict.fromkeys(Truth._fields, float) | {
    "label": "category",
    "covers": "category",
    "labelled_for": "category",
    "ignore": bool,
    "object_id": int,
    "frame_id": int,
}


def _commit() -> str | None:
    """Of the project that the run was started in."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        described = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return None
    return described.stdout.strip()


def new_manifest(settings: Scoring, **fields: Any) -> Manifest:
    others = {"opencv": cv2.__version__, "python": platform.python_version()}
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=settings,
        machine=machine.describe(),
        versions={name: version(name) for name in _PACKAGES} | others,
        commit=_commit(),
        **fields,
    )


def network_record(network: Network, error: str | None = None) -> NetworkRecord:
    return NetworkRecord(
        name=network.name,
        fingerprint=network.fingerprint,
        classes=network.classes,
        confidence=network.confidence,
        status="ok" if error is None else "broken",
        error=error,
        origin=stored_origin(network),
        labels=portable(network.labels) if network.labels else None,
        nms_iou=network.nms_iou,
        matching=network.matching,
        runtime=network.runtime,
        lowest_confidence=LOWEST_CONFIDENCE,
        alert=network.alert.fingerprint if network.alert else None,
        alert_threshold=network.alert.threshold if network.alert else None,
        **network.making,
    )


def scenario_records(facts: Sequence[FrameFacts]) -> tuple[ScenarioRecord, ...]:
    scenarios = defaultdict(list)
    for one in facts:
        scenarios[one.info.scenario].append(one)
    return tuple(
        ScenarioRecord(
            name=name,
            episodes=len({one.info.episode for one in frames}),
            frames=len(frames),
            pixels=digest(
                [
                    (one.pixels, one.info.episode_key, one.info.frame, one.info.time_s)
                    for one in frames
                ]
            ),
            truth=digest([[box[:7] for box in one.info.truth] for one in frames]),
            has_depth=all(one.has_depth for one in frames),
            labelled=all(one.info.labelled for one in frames),
        )
        for name, frames in scenarios.items()
    )


class TableBuilder:
    """Units that follow each other with the same clip share its frames."""

    def __init__(
        self, units: Sequence[Unit], results: Sequence[UnitResult], sort: bool = True
    ) -> None:
        """Sorted rows go by variant and then by frame, however the work was cut up."""
        self._results, self.facts = results, list[FrameFacts]()
        self.variants = in_order(variant for unit in units for variant in unit.variants)
        numbers = {variant: number for number, variant in enumerate(self.variants)}
        frame_ids, variant_ids, clip = [], [], None
        for unit, result in zip(units, results, strict=True):
            self.facts += result.facts if unit.clip is not clip else []
            clip, count = unit.clip, len(result.facts)
            frame_ids.append(np.tile(np.arange(-count, 0) + len(self.facts), len(unit.variants)))
            variant_ids.append(np.repeat([numbers[variant] for variant in unit.variants], count))
        self._first_rows = np.cumsum([0, *map(len, frame_ids)])[:-1]
        frame_id, variant_id = np.concatenate(frame_ids), np.concatenate(variant_ids)
        self._order = np.lexsort((frame_id, variant_id)) if sort else np.arange(len(frame_id))
        self._frame_id, self._variant_id = frame_id[self._order], variant_id[self._order]
        self._sources = source_frames(self.facts)

    def truth(self) -> pd.DataFrame:
        boxes = [
            (frame_id, *box) for frame_id, one in enumerate(self.facts) for box in one.info.truth
        ]
        table = pd.DataFrame(boxes, columns=["frame_id", *Truth._fields]).astype(_TRUTH_TYPES)
        places = self._sources[_PLACE].take(table["frame_id"].to_numpy())
        return pd.concat([places.reset_index(drop=True), table], axis=1)

    def _pixels(self) -> "pd.Categorical[str]":
        """Each row's fingerprint. Under a built-in condition, that of its clean frame."""
        # Stored detections come without images, so their frames are known by their keys.
        fingerprints = [one.pixels or one.info.episode_key for one in self.facts]
        chosen, row_of = self._frame_id.copy(), np.argsort(self._order)
        for first, result in zip(self._first_rows, self._results, strict=True):
            for row, features in enumerate(result.features, first):
                for custom in features.get(CUSTOM_PIXELS, ()):
                    chosen[row_of[row]] = len(fingerprints)
                    fingerprints.append(str(custom))
        return as_categories(fingerprints).take(chosen)

    def frames(self, records: Sequence[NetworkRecord]) -> pd.DataFrame:
        rows = len(self._order)
        each = np.tile(np.arange(rows), len(records))
        table = self._sources.take(self._frame_id[each]).reset_index(drop=True)
        alerts = [
            np.concatenate([one.outputs[record.name].alerts for one in self._results])[self._order]
            for record in records
        ]
        alert = np.concatenate([np.zeros(0), *alerts])
        thresholds = np.repeat(np.array([one.alert_threshold for one in records], float), rows)
        table = table.assign(
            network=as_categories([record.name for record in records]).repeat(rows),
            condition=as_categories([one.name for one in self.variants]).take(
                self._variant_id[each]
            ),
            severity=np.array([one.severity for one in self.variants])[self._variant_id[each]],
            pixels=self._pixels().take(each),
            alert=alert,
            warning=pd.arrays.BooleanArray(alert > thresholds, np.isnan(alert)),
            picture=pd.Series(index=table.index, dtype="str"),
            clean_picture=pd.Series(index=table.index, dtype="str"),
        )
        return table[[*_VARIANT_PLACE, *table.columns.drop(_VARIANT_PLACE)]]

    def found_by(self, network: str) -> Detections:
        """With the network's own labels, and the table's rows as frames."""
        parts = [result.outputs[network].detections for result in self._results]
        found = Detections.joined(parts, self._first_rows)
        found = replace(found, frames=np.argsort(self._order)[found.frames])
        return found.where(np.argsort(found.frames, kind="stable"))

    def _found(self, record: NetworkRecord, labels: Sequence[str], first_row: int) -> Detections:
        """With indices into `labels`."""
        found = self.found_by(record.name)
        codes: Array = np.array(
            [labels.index(name) if name else -1 for name in record.classes], int
        )
        return replace(found, labels=codes[found.labels], frames=found.frames + first_row)

    def detections(self, frames: pd.DataFrame, records: Sequence[NetworkRecord]) -> pd.DataFrame:
        labels = list(dict.fromkeys(name for record in records for name in record.classes if name))
        parts = [
            self._found(one, labels, index * len(self._order)) for index, one in enumerate(records)
        ]
        found = Detections.joined(parts, [0] * len(parts))
        table = frames[_VARIANT_PLACE].take(found.frames).reset_index(drop=True)
        return table.assign(
            row=found.frames,
            label=pd.Categorical.from_codes(found.labels, pd.Index(labels)),
            **dict(zip(CORNERS, found.boxes.T, strict=True)),
            confidence=found.confidences,
        )


def _notes(result: ResultSet) -> Iterator[str]:
    manifest = result.manifest
    truth = result.truth
    known = {record.name: record.classes for record in manifest.networks}
    labels = truth.loc[~truth["ignore"], "label"].unique().tolist()
    unknown = ", ".join(unknown_to_all(manifest.settings, known, labels))
    if unknown and not manifest.reference:
        yield f"No network knows these classes of the truth, so they are not scored: {unknown}."
    yield from unlabelled_class_notes(result)
    unlabelled = [name for name, one in result.evaluations.items() if not len(one.truth_rows)]
    if manifest.reference and unlabelled:
        yield (
            f"{first_few(unlabelled)}: the reference is sure of no object in these frames, so "
            "there is nothing to find, and the figures mean nothing. Check it on a photo."
        )


def build_result(manifest: Manifest, builder: TableBuilder) -> ResultSet:
    working = [record for record in manifest.networks if record.status == "ok"]
    frames = builder.frames(working)
    no_latency = pd.DataFrame(columns=list(LATENCY_TYPES)).astype(LATENCY_TYPES)
    result = ResultSet(
        manifest, frames, builder.truth(), builder.detections(frames, working), no_latency
    )
    conditions = (
        ConditionRecord(name=one.name, version=one.version, severity=one.severity)
        for one in builder.variants
    )
    return result.with_manifest(
        scenarios=scenario_records(builder.facts),
        conditions=tuple(conditions),
        notes=(*manifest.notes, *_notes(result)),
    ).scored()


def assemble(
    manifest: Manifest,
    networks: Sequence[Network],
    broken: Mapping[str, str],
    units: Sequence[Unit],
    results: Sequence[UnitResult],
) -> ResultSet:
    records = tuple(network_record(network, broken.get(network.name)) for network in networks)
    return build_result(
        manifest.model_copy(update={"networks": records}), TableBuilder(units, results)
    )
