"""Has another simulator render a run's scenarios, into recordings that the workers then share."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.frames import Clip, Source
from harness.core.progress import Progress
from harness.runner.keys import environment_key
from harness.sources.recording import (
    RECORDING_SUFFIX,
    EncodedFrame,
    read_recording,
    write_recording,
)
from harness.sources.scenarios.episodes import Episode
from harness.sources.scenarios.simulated import episode_content, episodes_of, render
from sim_bridge.opening import open_simulator
from sim_bridge.protocol import Simulator


def _episode_clips(
    simulator: Simulator, source: Source, episode: Episode, folder: Path
) -> Sequence[Clip]:
    span = range(episode.frames)
    key = digest(episode_content(episode, span), simulator.identity(), environment_key())
    path = folder / f"{key}{RECORDING_SUFFIX}"
    if not path.exists():
        write_recording(path, [source], map(EncodedFrame.of, render(simulator, episode, span)))
    return read_recording(path)[0].clips


def has_recordings(folder: Path) -> bool:
    return any(folder.glob(f"*{RECORDING_SUFFIX}"))


def filmed(
    sources: Sequence[Source], name: str, keys: Path | None, folder: Path, progress: Progress
) -> tuple[list[Source], str]:
    """Also returns the simulator's identity. `folder` must last only until the run is finished:
    an interrupted run resumes from it, and no other may see these pixels.
    """
    episodes = [episode for source in sources for episode in episodes_of(source)]
    if not episodes:
        raise InputError(f"--simulator {name}: none of these sources is a scenario. Leave it out.")
    results, done, total = [], 0, sum(episode.frames for episode in episodes)
    with closing(open_simulator(name, keys)) as simulator:
        simulator.prepare([episode.scene for episode in episodes])
        for source in sources:
            clips: list[Clip] = []
            for episode in episodes_of(source):
                clips += _episode_clips(simulator, source, episode, folder)
                done += episode.frames
                progress("Simulator", done, total)
            results.append(replace(source, clips=clips or source.clips))
        return results, simulator.identity()
