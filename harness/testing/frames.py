"""Opens each source once in a pytest session, and renders each scenario once."""

import tempfile
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError, unknown_name
from harness.scenes.frames import Source
from harness.scenes.recording import encode_clip, read_recording, write_recording
from harness.scenes.simulated import SimulatedClip
from harness.scenes.sources import open_all
from harness.workers import streamed


class SharedFrames:
    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="eyechart-")
        self._opened: dict[tuple[str, Path | None], dict[str, Source]] = {}

    def sources(self, name: str, scenario: str | None, images: Path | None) -> list[Source]:
        if (name, images) not in self._opened:
            self._opened[name, images] = {
                source.name: source for source in open_all([name], images)
            }
        opened = self._opened[name, images]
        if scenario is not None and scenario not in opened:
            raise InputError(f"{name}: {unknown_name('scenario', scenario, opened)}")
        wanted = [scenario] if scenario else list(opened)
        opened |= {
            one: self._rendered(opened[one])
            for one in wanted
            if isinstance(opened[one].clips[0], SimulatedClip)
        }
        return [opened[one] for one in wanted]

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
