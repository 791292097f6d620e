"""Puts a finished accuracy pass together as a result set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant, in_order
from harness.core.digests import digest
from harness.inference.detections import LOWEST_CONFIDENCE
from harness.inference.timing import COLUMNS
from harness.metrics.classes import unknown_to_all
from harness.networks.network import Network
from harness.runner.accuracy import AccuracyPass
from harness.runner.diagnoses import diagnose
from harness.runner.outputs import FrameFacts, Outputs
from harness.runner.provenance import stored_origin
from harness.runner.tables import Rows, TableBuilder
from harness.sources.datasets.photo_clips import PhotoClip
from harness.store.manifest import ConditionRecord, Manifest, NetworkRecord, ScenarioRecord

LATENCY_TYPES: dict[str, Any] = {"network": "str", "round": int, "sample": int} | {
    f"{part}_ms": float for part in (*COLUMNS, "baseline")
}


def network_record(network: Network, error: str | None) -> NetworkRecord:
    return NetworkRecord(
        name=network.name,
        fingerprint=network.fingerprint,
        classes=network.classes,
        confidence=network.confidence,
        status="ok" if error is None else "broken",
        error=error,
        origin=stored_origin(network),
        nms_iou=network.nms_iou,
        runtime=network.runtime,
        lowest_confidence=LOWEST_CONFIDENCE,
        alert=network.alert.fingerprint if network.alert else None,
        alert_threshold=network.alert.threshold if network.alert else None,
        **network.size,
    )


def _scenario_records(facts: Sequence[FrameFacts]) -> tuple[ScenarioRecord, ...]:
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


def _unlabelled_notes(
    manifest: Manifest, frames: pd.DataFrame, detections: pd.DataFrame
) -> Iterator[str]:
    """What there is to say of frames that no table of scores covers."""
    for name, own in frames[~frames["labelled"]].groupby("network", observed=True):
        confidence = manifest.operating_confidence(str(name))
        found = detections["row"].isin(own.index) & (detections["confidence"] >= confidence)
        warned = (
            f"{own['warning'].sum():,} warnings" if own["warning"].notna().any() else "no alert"
        )
        yield f"{name}: {found.sum():,} detections and {warned} in {len(own):,} unlabelled frames."


def build_result(
    manifest: Manifest, builder: TableBuilder, outputs: Mapping[str, Outputs]
) -> ResultSet:
    working = [record for record in manifest.networks if record.status == "ok"]
    frames, truth = builder.frames(working, outputs), builder.truth()
    known = {record.name: record.classes for record in manifest.networks}
    unknown = unknown_to_all(
        manifest.settings, known, truth.loc[~truth["ignore"], "label"].unique().tolist()
    )
    notes = (
        [
            "No network knows these classes of the truth, so they are not scored: "
            f"{', '.join(unknown)}."
        ]
        if unknown
        else []
    )
    detections = builder.detections(frames, working, outputs)
    notes += _unlabelled_notes(manifest, frames, detections)
    manifest = manifest.model_copy(
        update={
            "scenarios": _scenario_records(builder.facts),
            "conditions": tuple(
                ConditionRecord(name=v.name, version=v.version, severity=v.severity)
                for v in builder.variants
            ),
            "notes": (*manifest.notes, *notes),
        }
    )
    no_latency = pd.DataFrame(columns=list(LATENCY_TYPES)).astype(LATENCY_TYPES)
    return ResultSet(manifest, frames, truth, detections, no_latency).scored()


def table_builder(done: AccuracyPass) -> TableBuilder:
    variants: Sequence[Variant] = in_order(
        variant for unit in done.units for variant in unit.variants
    )
    numbers = {variant: number for number, variant in enumerate(variants)}
    facts = {
        unit.first_frame_id: result.facts
        for unit, result in zip(done.units, done.results, strict=True)
    }
    frame_ids = [
        np.tile(np.arange(len(unit.clip)) + unit.first_frame_id, len(unit.variants))
        for unit in done.units
    ]
    variant_ids = [
        np.repeat([numbers[variant] for variant in unit.variants], len(unit.clip))
        for unit in done.units
    ]
    firsts = np.cumsum([0, *map(len, frame_ids)])
    custom_pixels = {
        first + row: pixels
        for first, result in zip(firsts, done.results, strict=False)
        for row, pixels in result.custom_pixels.items()
    }
    rows = Rows(np.concatenate(frame_ids), np.concatenate(variant_ids), custom_pixels)
    return TableBuilder([one for clip in facts.values() for one in clip], variants, rows)


def assemble(
    manifest: Manifest, networks: Sequence[Network], done: AccuracyPass, workers: int = 1
) -> ResultSet:
    records = tuple(network_record(network, done.broken.get(network.name)) for network in networks)
    working = [network for network in networks if network.name not in done.broken]
    outputs = {
        one.name: Outputs.joined([result.outputs[one.name] for result in done.results])
        for one in working
    }
    builder = table_builder(done)
    clips = (unit.clip for unit in done.units)
    notes = [
        *dict.fromkeys(note for clip in clips if isinstance(clip, PhotoClip) for note in clip.notes)
    ]
    notes += diagnose(working, manifest.settings, done, builder.variants[0], workers)
    update = {"networks": records, "notes": (*manifest.notes, *notes)}
    return build_result(manifest.model_copy(update=update), builder, outputs)
