"""Has any `Simulator` render a job's scenarios, into recordings that the workers then share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.digests import digest
from harness.core.frames import Clip, Source
from harness.core.progress import Progress
from harness.runner.keys import environment_key
from harness.runner.samples import ClipPart, whole_clip
from harness.sources.recording import (
    RECORDING_SUFFIX,
    EncodedFrame,
    read_recording,
    write_recording,
)
from harness.sources.scenarios.simulated import SimulatedClip, episode_content, render
from sim_bridge.opening import open_simulator
from sim_bridge.protocol import Simulator
from sim_bridge.scene import refuse_lacking


class ExternalSimulator:
    """`folder` must last only until the job ends: no other job may see these pixels."""

    def __init__(self, simulator: str | Simulator, keys: Path | None, folder: Path) -> None:
        self._simulator, self._folder = open_simulator(simulator, keys), folder
        self._is_ours = self._simulator is not simulator
        self.identity = self._simulator.identity()

    def close(self) -> None:
        if self._is_ours:
            self._simulator.close()

    @property
    def has_recordings(self) -> bool:
        return any(self._folder.glob(f"*{RECORDING_SUFFIX}"))

    def _path(self, clip: SimulatedClip) -> Path:
        key = digest(episode_content(clip.episode, clip.span), self.identity, environment_key())
        return self._folder / f"{key}{RECORDING_SUFFIX}"

    def _recording_of(self, clip: Clip) -> Clip:
        if isinstance(clip, ClipPart):
            return replace(clip, clip=self._recording_of(clip.clip))
        is_simulated = isinstance(clip, SimulatedClip)
        return read_recording(self._path(clip))[0].clips[0] if is_simulated else clip  # type: ignore[arg-type]

    def recorded(self, clips: Sequence[Clip], progress: Progress) -> list[Clip]:
        """The clips, with a recording in place of each simulated one."""
        scripted = {
            self._path(one): one for one in map(whole_clip, clips) if isinstance(one, SimulatedClip)
        }
        lacking = {path: clip for path, clip in scripted.items() if not path.exists()}
        if lacking:
            scenes = [*{id(one.episode): one.episode.scene for one in scripted.values()}.values()]
            refuse_lacking(scenes, getattr(self._simulator, "features", ()), self.identity)
            self._simulator.prepare(scenes)
        for done, (path, clip) in enumerate(lacking.items(), 1):
            frames = map(EncodedFrame.of, render(self._simulator, clip.episode, clip.span))
            write_recording(path, [Source(clip.episode.scenario, (), ())], frames)
            progress("Simulator", done, len(lacking))
        return list(map(self._recording_of, clips))
