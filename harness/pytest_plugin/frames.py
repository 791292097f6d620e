"""Opens each source once in a pytest session, and renders each scenario once."""

import tempfile
from dataclasses import replace
from pathlib import Path

from harness.conditions.variants import in_order
from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.core.frames import Source
from harness.core.workers import all_cores, streamed
from harness.runner.job import Job, PathLike
from harness.runner.latency import sample_images
from harness.runner.plan import Plan
from harness.sources.catalog import open_all
from harness.sources.recording import encode_clip, read_recording, write_recording
from harness.sources.scenarios.simulated import SimulatedClip


class SharedFrames:
    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="eyechart-")
        self._opened: dict[object, dict[str, Source]] = {}
        self._samples: dict[object, list[Array]] = {}

    def sources(self, names: tuple[PathLike, ...], scenario: str | None, job: Job) -> list[Source]:
        key = names, job.images, Path.cwd()
        if key not in self._opened:
            self._opened[key] = {source.name: source for source in open_all(names, job.images)}
        opened = self._opened[key]
        if scenario is not None and scenario not in opened:
            raise InputError(unknown_name("scenario", scenario, opened))
        wanted = [scenario] if scenario else list(opened)
        opened |= {
            one: self._rendered(opened[one])
            for one in wanted
            if job.simulator == Job.simulator and isinstance(opened[one].clips[0], SimulatedClip)
        }
        return [opened[one] for one in wanted]

    def samples(self, origin: object, plan: Plan) -> list[Array]:
        """Frames to time on: the same ones for every network."""
        variants = in_order(variant for own in plan.variants.values() for variant in own)
        key = (origin, tuple(plan.variants), variants, plan.job.seed)
        if key not in self._samples:
            clips = [clip for source in plan.sources for clip in source.clips]
            self._samples[key] = sample_images(clips, variants, plan.job.seed, all_cores())
        return self._samples[key]

    def _rendered(self, source: Source) -> Source:
        path = Path(tempfile.mkdtemp(dir=self._scratch.name), "frames.eyerec")
        write_recording(
            path,
            [source],
            (frame for frames in streamed(encode_clip, source.clips) for frame in frames),
        )
        return replace(source, clips=read_recording(path)[0].clips)

    def close(self) -> None:
        self._scratch.cleanup()
