"""Draws every frame of a result set again, with its detections, as images or a video."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant, built_in_variant
from harness.core.drawing import VIDEO_CODECS, write_video
from harness.core.errors import InputError
from harness.core.files import safe_name
from harness.core.frames import Clip, Source, files_of
from harness.core.images import decode_image
from harness.core.progress import Progress, silent
from harness.core.workers import all_cores, streamed
from harness.core.writer import Form, Writer
from harness.runner.accuracy import accuracy_pass
from harness.runner.assemble import assemble
from harness.runner.pictures import stills_of
from harness.runner.stills import ClipStills, by_clip
from harness.runner.work import Unit
from harness.sources.catalog import open_all

_VIDEO_FPS = 5
_STILLS_AT_ONCE = 500


def _clips(result: ResultSet, opened: Sequence[Source]) -> list[Clip]:
    """The result set's own frames, or an error: boxes on other pixels would be a lie."""
    manifest = result.manifest
    sources = {one.name: one for one in opened}
    clips = [
        clip
        for record in manifest.scenarios
        if record.name in sources
        for clip in sources[record.name].clips
    ]
    firsts = np.cumsum([0, *map(len, clips)]).tolist()
    units = [
        Unit(clip, first, (Variant(),), (), 0) for clip, first in zip(clips, firsts, strict=False)
    ]
    if (
        not units
        or assemble(manifest, [], accuracy_pass(units, all_cores(), silent)).manifest.scenarios
        != manifest.scenarios
    ):
        raise InputError(
            f"{', '.join(manifest.sources)} no longer gives the frames of {result.path}. "
            "Run it again."
        )
    return clips


def _batches(result: ResultSet, sources: Sequence[Source]) -> Iterator[ClipStills]:
    variants = {}
    for record in result.manifest.conditions:
        variant = built_in_variant(record.name, record.severity)
        if variant is None or variant.version != record.version:
            raise InputError(
                f"{record.name} is not a built-in condition of this version, so its frames cannot "
                "be made again. Choose others with --conditions."
            )
        variants[record.name, record.severity] = variant
    clips = _clips(result, sources)
    for network in result.networks:
        evaluation = result.evaluations[network]
        for number in range(int(evaluation.variant.max()) + 1):
            places = np.flatnonzero(evaluation.variant == number)
            for part in np.array_split(places, 1 + len(places) // _STILLS_AT_ONCE):
                names = [
                    f"{safe_name(network)}/{safe_name(row['condition'])}-{row['severity']:g}/{row['frame_id']:06}-{safe_name(row['scenario'])}.jpg"
                    for row in evaluation.frames.iloc[part].to_dict("records")
                ]
                stills = [
                    still._replace(caption=f"{network}  {still.caption}")
                    for still in stills_of(evaluation, part, names, variants)
                ]
                yield from by_clip(clips, stills, result.manifest.seed)


def write_annotated(result: ResultSet, out: Path, overwrite: bool, progress: Progress) -> None:
    manifest = result.manifest
    sources = open_all(manifest.sources, Path(manifest.images) if manifest.images else None)
    writer = Writer("report", files_of(sources), overwrite)

    def pictures() -> Iterator[tuple[str, bytes]]:
        done = 0
        for batch in streamed(ClipStills.pictures, _batches(result, sources)):
            yield from batch.items()
            done += len(batch)
            progress("Pictures", done, len(result.frames))

    if out.suffix.lower() in VIDEO_CODECS:
        write_video(
            (decode_image(content, name) for name, content in pictures()), out, _VIDEO_FPS, writer
        )
    else:
        for name, content in pictures():
            writer.write(out / name, content, Form.MEDIA)
