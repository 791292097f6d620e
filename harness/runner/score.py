"""Scores detections that were made elsewhere or earlier."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant
from harness.core.boxes import Detections
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import read_json
from harness.core.frames import FrameInfo
from harness.inference.card import USUAL_CONFIDENCE
from harness.metrics.scoring import Scoring, check_classes
from harness.runner.plan import portable
from harness.runner.tables import TableBuilder, build_result, new_manifest
from harness.runner.units import FrameFacts, Outputs, Unit, UnitResult
from harness.sources.datasets.coco import read_coco, read_results
from harness.store.manifest import NetworkRecord


def score_coco(
    truth_file: Path, results_file: Path, scoring: Scoring, name: str | None = None
) -> ResultSet:
    """Keeps every detection, and suppresses none."""
    coco = read_coco(truth_file, read_json(truth_file))
    results = sorted(
        read_results(results_file, read_json(results_file), coco), key=lambda result: result.photo
    )
    data, name = coco.data, name or results_file.stem
    if not (data.photos and data.classes):
        raise InputError(f"{truth_file}: lists no images, or no categories.")
    if data.name == "all":  # the summary's own word
        data = replace(data, name=truth_file.name)
    scoring = scoring.telling_apart([data.classes])
    check_classes(scoring, {name: data.classes}, {data.name: data.classes})

    facts = [
        FrameFacts(
            FrameInfo(
                data.name, photo.file, 0, digest(place, photo.file), photo.truth, file=photo.file
            )
        )
        for place, photo in enumerate(data.photos)
    ]
    numbers = {label: number for number, label in enumerate(data.classes)}
    detections = np.array(
        [(*one.box, one.confidence, numbers[one.label]) for one in results], float
    ).reshape(-1, 6)
    frames = np.array([one.photo for one in results], int)
    found = Detections(
        detections[:, :4], detections[:, 4], detections[:, 5].astype(int), frames=frames
    )
    record = NetworkRecord(
        name=name,
        fingerprint=digest(detections.tobytes()),
        classes=data.classes,
        confidence=USUAL_CONFIDENCE,
        origin=portable(results_file),
    )
    manifest = new_manifest(scoring, sources=(portable(truth_file),), networks=(record,))
    # As if one unit had run on all the frames.
    unit = Unit(cast(Any, facts), (Variant(),))
    done = UnitResult("", facts, {name: Outputs(found, np.full(len(facts), np.nan))}, [], {}, 0, 0)
    return build_result(manifest, TableBuilder([unit], [done]))
