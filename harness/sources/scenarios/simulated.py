"""Clips that a simulator renders."""

import atexit
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from harness.core.digests import digest
from harness.core.frames import EVERY_CLASS, Frame, FrameInfo, Source, Truth
from harness.sources.scenarios.episodes import Episode
from harness.sources.scenarios.webcam import Webcam, through_webcam
from sim_bridge.protocol import Sighting, Simulator
from sim_bridge.scene import Prop

# Past any of these limits an object is an ignore region.
SMALLEST_PIXELS, SMALLEST_ASSET_PIXELS = 12, 6
LEAST_VISIBLE = 0.5
WIDEST_VIEW_ANGLE = 65


@cache
def builtin_simulator() -> Simulator:
    """This process's own."""
    from sim_bridge.builtin.simulator import BuiltinSimulator

    simulator = BuiltinSimulator()
    atexit.register(simulator.close)
    return simulator


def smallest_pixels(prop: Prop) -> int:
    return SMALLEST_ASSET_PIXELS if prop.is_asset else SMALLEST_PIXELS


def _truth(sighting: Sighting, props: Sequence[Prop]) -> Truth:
    prop = props[sighting.object_id - 1]
    x1, y1, x2, y2 = sighting.box
    ignore = (
        max(x2 - x1, y2 - y1) < smallest_pixels(prop)
        or sighting.visible_share < LEAST_VISIBLE
        or (prop.is_sign and sighting.view_angle > WIDEST_VIEW_ANGLE)
    )
    covers = EVERY_CLASS if ignore else ""
    return Truth(
        sighting.kind,
        x1,
        y1,
        x2,
        y2,
        ignore,
        covers,
        sighting.object_id,
        sighting.distance / 1000,
        sighting.visible_share,
    )


def render(simulator: Simulator, episode: Episode, frames: Sequence[int]) -> Iterator[Frame]:
    scene = episode.scene
    simulator.load(scene)
    for frame in frames:
        moment = episode.moment(frame)
        observation = simulator.observe(moment.robot, moment.props)
        info = FrameInfo(
            episode.scenario,
            episode.name,
            frame,
            episode.key,
            (*(_truth(one, scene.props) for one in observation.sightings), *episode.regions),
            time_s=moment.time_s,
            x_m=observation.robot.x / 1000,
            y_m=observation.robot.y / 1000,
            heading_deg=observation.robot.heading,
            speed_m_s=moment.speed / 1000,
        )
        ideal = Frame(info, observation.image, observation.depth, episode.world_scale)
        yield through_webcam(ideal) if isinstance(scene.camera, Webcam) else ideal


def episode_content(episode: Episode, frames: Sequence[int]) -> str:
    """A fingerprint of all that a simulator is asked to show."""
    moments = [(frame, episode.moment(frame)) for frame in frames]
    names = (episode.scenario, episode.name, episode.key)
    scale = [episode.world_scale] * episode.scene.world.is_outdoor
    return digest(names, repr(episode.scene), moments, *episode.regions, *scale)


@dataclass(frozen=True)
class SimulatedClip:
    episode: Episode
    span: Sequence[int]

    def __len__(self) -> int:
        return len(self.span)

    def renamed(self, scenario: str) -> "SimulatedClip":
        return replace(self, episode=replace(self.episode, scenario=scenario))

    def content_key(self) -> str:
        return digest(episode_content(self.episode, self.span), builtin_simulator().identity())

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        wanted = self.span if places is None else [self.span[place] for place in places]
        # Rendered at once, since another clip may load the shared simulator at any time.
        return iter(list(render(builtin_simulator(), self.episode, wanted)))


def episodes_of(source: Source) -> list[Episode]:
    """Empty for a source that is not a scenario."""
    clips = [clip for clip in source.clips if isinstance(clip, SimulatedClip)]
    return list({clip.episode.name: clip.episode for clip in clips}.values())
