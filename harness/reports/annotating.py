"""Draws every frame of a result set again, with its detections, as images or a video."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.core.drawing import VIDEO_CODECS, write_video
from harness.core.files import safe_name
from harness.core.frames import Clip, files_of
from harness.core.images import decode_image
from harness.core.progress import Progress
from harness.core.writer import Form, Writer
from harness.runner.pictures import drawing_units, drawn
from harness.runner.pipeline import Pipeline
from harness.runner.reopening import changed_sources, reopened, stored_variants
from harness.runner.tables import scenario_records
from harness.runner.units import Unit

_VIDEO_FPS = 5


def _check_unchanged(result: ResultSet, clips: Sequence[Clip]) -> None:
    """Boxes on other pixels would be a lie."""
    manifest, units = result.manifest, [Unit(clip, ()) for clip in clips]
    facts = [one for done in Pipeline().run(units) for one in done.facts]
    by_a_model = manifest.reference.scenarios if manifest.reference else ()
    for old, new in zip(manifest.scenarios, scenario_records(facts), strict=True):
        if old.pixels != new.pixels or (old.name not in by_a_model and old != new):
            raise changed_sources(result)


def write_annotated(result: ResultSet, out: Path, overwrite: bool, progress: Progress) -> None:
    variants, (sources, clips) = list(stored_variants(result)), reopened(result)
    writer = Writer("report", files_of(sources), overwrite)
    _check_unchanged(result, clips)
    units, paths = list[Unit](), list[Path]()
    for (network, evaluation), variant in product(result.evaluations.items(), variants):
        frames = evaluation.frames
        places = np.flatnonzero(
            (frames["condition"] == variant.name) & (frames["severity"] == variant.severity)
        )
        units += drawing_units(result, network, places, clips, variant, f"{network}  ")
        folder = out / safe_name(network) / f"{safe_name(variant.name)}-{variant.severity:g}"
        named = frames[["frame_id", "scenario"]].iloc[places].to_numpy()
        paths += [
            folder / f"{frame_id:06}-{safe_name(scenario)}.jpg" for frame_id, scenario in named
        ]
    pictures = drawn(units, Pipeline(progress=progress), "Pictures")
    if out.suffix.lower() in VIDEO_CODECS:
        write_video((decode_image(jpeg, out) for jpeg in pictures), out, _VIDEO_FPS, writer)
    else:
        for path, jpeg in zip(paths, pictures, strict=True):
            writer.write(path, jpeg, Form.MEDIA)
