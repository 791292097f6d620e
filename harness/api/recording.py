"""`harness.record`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.api.project import job_for
from harness.conditions.variants import stored_names
from harness.core.frames import Clip, files_of
from harness.core.progress import Progress, silent
from harness.core.workers import streamed
from harness.core.writer import Writer
from harness.runner.external_simulator import ExternalSimulator
from harness.runner.job import Job, PathLike, check_names
from harness.sources.catalog import open_all
from harness.sources.recording import RECORDING_SUFFIX, EncodedFrame, encode_clip, write_recording

_PROJECT_OPTIONS = ("sources", "images", "workers", "simulator", "keys")


def record(
    *sources: PathLike,
    out: PathLike,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Path:
    """Saves the sources' clean frames, with depth, truth and poses. A replay applies
    `conditions`, or else those that each source lists. The other `options` are `images`,
    `workers`, `simulator`, `keys` and `project`.
    """
    check_names(options, [*_PROJECT_OPTIONS, "conditions", "project"])
    job = job_for("record", sources, {"project": False} | options, _PROJECT_OPTIONS)
    chosen = stored_names(job.conditions) if job.conditions else None
    path = Path(out) if Path(out).suffix else Path(f"{out}{RECORDING_SUFFIX}")
    opened = open_all(job.names, job.images)
    if chosen:
        opened = [replace(one, conditions=chosen, condition_places=()) for one in opened]
    clips = [clip for source in opened for clip in source.clips]

    def encoded(clips: Sequence[Clip]) -> Iterator[EncodedFrame]:
        for done, frames in enumerate(streamed(encode_clip, clips, job.workers), 1):
            yield from frames
            progress("Clips", done, len(clips))

    with ExitStack() as stack:
        writer = Writer("record", files_of(opened), overwrite)
        scratch = stack.enter_context(writer.writing(path, costly=True))
        if job.simulator != Job.simulator:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            with closing(ExternalSimulator(job.simulator, job.keys, folder)) as external:
                clips = external.recorded(clips, progress)
        write_recording(scratch, opened, encoded(clips))
    return path
