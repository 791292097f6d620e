"""Narrows a result set to a slice of its objects, so that every figure can be given for it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from harness.core.errors import InputError, unknown_name
from harness.metrics.matching import UNMATCHED
from harness.metrics.slices import ATTRIBUTES, Slice, with_heights

if TYPE_CHECKING:
    from harness.analysis.result_set import ResultSet


def _check(result: "ResultSet", part: Slice) -> None:
    known = [name for one in result.evaluations.values() for name in one.classes]
    key = result.manifest.settings.key
    for name in part.classes:
        if key(name) not in map(key, known):
            raise InputError(unknown_name("class", name, dict.fromkeys(known)))
    for attribute, _, _ in part.spans:
        column = ATTRIBUTES[attribute].column
        if attribute != "height" and not result.truth.reindex(columns=[column]).count().any():
            raise InputError(f"the labels of these frames do not give `{attribute}`.")


def sliced(result: "ResultSet", part: Slice) -> "ResultSet":
    """As COCO does for its sizes: the other objects, and the detections of them, count neither way.

    A false detection has a class and a height, but no distance or visible share. In a slice by one
    of those, the labels are therefore partial, and the figures of false detections are empty.
    """
    _check(result, part)
    settings, truth, detections = result.manifest.settings, result.truth, result.detections
    if part.spans:
        inside = part.within_spans(with_heights(truth))
        by_height = Slice(spans=tuple(one for one in part.spans if one.attribute == "height"))
        kept = by_height.within_spans(with_heights(detections))
        for name, evaluation in result.evaluations.items():
            rows = np.flatnonzero(detections["network"] == name)[evaluation.detection_rows]
            matched = evaluation.matching.matched
            hits = matched != UNMATCHED
            kept[rows[hits]] = inside[evaluation.truth_rows[matched[hits]]]
        ignored = truth["ignore"].to_numpy(bool)
        # An object may also be another class's ignore region, as KITTI's Van is for cars.
        truth = truth.assign(ignore=ignored | ~inside)[inside | ignored | (truth["covers"] != "")]
        detections = detections[kept]
        is_partial = settings.partial_labels or by_height.spans != part.spans
        settings = replace(settings, partial_labels=is_partial)
    settings = replace(settings, classes=part.classes or settings.classes)
    narrowed = replace(result, truth=truth, detections=detections).with_manifest(
        settings=settings, slice=str(part)
    )
    knowing = [one.name for one in result.manifest.networks if settings.scored(one.classes)]
    if len(knowing) < len(result.manifest.networks):
        narrowed = narrowed.select(knowing)
    # An alert warns of a whole frame's failure, and not of one slice's.
    return narrowed.without_alerts(narrowed.networks)
