"""Makes a result set's plain pictures, and frames with their detections drawn in."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from harness.analysis.examples import example_places
from harness.analysis.marks import result_marks
from harness.analysis.result_set import ResultSet
from harness.analysis.verdicts import Comparison
from harness.conditions.catalog import CLEAN
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.frames import Clip
from harness.runner.keys import variant_key
from harness.runner.pipeline import Pipeline
from harness.runner.samples import parts_holding
from harness.runner.tasks import draw, plain_pictures
from harness.runner.units import Hook, Unit
from harness.store.pictures import picture_name, record_pictures

_Form = tuple[int, str, float]
_FORM = ["frame_id", "condition", "severity"]


def _name_pictures(result: ResultSet, places: Sequence[int]) -> dict[_Form, str]:
    """For these frames and their clean forms. It writes the names in the result set's frames."""
    names: dict[_Form, str] = {}
    recorded = {}
    frames = result.evaluations[result.networks[0]].frames[_FORM].iloc[list(places)]
    for place, frame in zip(places, frames.itertuples(index=False, name=None), strict=True):
        clean = names.setdefault((frame[0], CLEAN, 0), picture_name(len(names)))
        recorded[place] = names.setdefault(frame, picture_name(len(names))), clean
    record_pictures(result.frames, recorded)
    return names


def _by_name(variants: Sequence[Variant]) -> dict[tuple[str, float], Variant]:
    return {(variant.name, variant.severity): variant for variant in (Variant(), *variants)}


def worst_pictures(
    result: ResultSet,
    clips: Sequence[Clip],
    variants: Sequence[Variant],
    pipeline: Pipeline,
    baseline: ResultSet | None = None,
) -> dict[str, bytes]:
    """Of frames that went wrong and of their clean forms, with no boxes, by name."""
    if not result.networks:
        return {}
    changed = Comparison(baseline, result).lost_places if baseline else None
    names, named = _name_pictures(result, example_places(result, changed)), _by_name(variants)
    forms: dict[int, dict[Variant, str]] = defaultdict(dict)
    for (frame_id, condition, severity), name in sorted(names.items()):
        forms[frame_id][named[condition, severity]] = name
    # One unit for a clip, since building a scene or seeking in a video is most of the work.
    units, seed, remaining = [], result.manifest.seed, iter(forms.values())
    for part in parts_holding(clips, np.array(list(forms), int)):
        wanted = [list(own) for own in islice(remaining, len(part))]
        key = digest("pictures", [[variant_key(one, seed) for one in own] for own in wanted])
        hook = Hook(partial(plain_pictures, wanted, seed), key=key)
        units.append(Unit(part, (Variant(),), (), seed, hook))
    rows = (row for done in replace(pipeline, cluster=None).run(units) for row in done.features)
    return {
        name: jpeg.tobytes()
        for own, row in zip(forms.values(), rows, strict=True)
        for name, jpeg in zip(own.values(), np.split(row["jpeg"], row["ends"][:-1]), strict=True)
    }


def pooled_pictures(result: ResultSet) -> dict[str, bytes]:
    """For a result set that was merged from others, whose frames give their pictures' paths."""
    if not result.networks:
        return {}
    pictured, files = result.frames.dropna(subset="picture"), dict[_Form, str]()
    for row in pictured.to_dict("records"):
        files[row["frame_id"], CLEAN, 0] = row["clean_picture"]
        files[row["frame_id"], row["condition"], row["severity"]] = row["picture"]
    available = result.frames["picture"].notna().to_numpy().reshape(len(result.networks), -1)
    names = _name_pictures(result, example_places(result, available=available.sum(axis=0) > 0))
    return {name: Path(files[frame]).read_bytes() for frame, name in names.items()}


def drawing_units(
    result: ResultSet,
    network: str,
    places: Array,
    clips: Sequence[Clip],
    variant: Variant,
    title: str = "",
) -> Iterator[Unit]:
    """They draw these places of the network's frames, which share `variant` and are in order."""
    evaluation = result.evaluations[network]

    def caption(place: int) -> str:
        if math.isnan(alert := evaluation.alert[place]):
            return f"{title}{variant}"
        said = "WARNING" if evaluation.warning[place] else "no warning"
        return f"{title}{variant}  {said} ({alert:.2f})"

    marks = result_marks(result, network, places)
    drawings = zip(marks, map(caption, places), strict=True)
    for part in parts_holding(clips, evaluation.frames["frame_id"].to_numpy()[places]):
        own = list(islice(drawings, len(part)))
        yield Unit(part, (variant,), (), result.manifest.seed, Hook(partial(draw, own)))


def drawn(units: Sequence[Unit], pipeline: Pipeline, stage: str = "") -> Iterator[bytes]:
    """JPEGs."""
    results = pipeline.local.run(units, stage)
    return (row["jpeg"].tobytes() for result in results for row in result.features)


def annotated_pictures(
    result: ResultSet, clips: Sequence[Clip], variants: Sequence[Variant], pipeline: Pipeline
) -> list[bytes]:
    """One for each row of a small result set of one network."""
    named, (network,), units = _by_name(variants), result.networks, list[Unit]()
    for place, (_, *variant) in enumerate(result.frames[_FORM].to_numpy()):
        units += drawing_units(result, network, np.array([place]), clips, named[(*variant,)])
    return list(drawn(units, pipeline))
