"""One concrete run of a scenario: its scene, and where everything is in each frame."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from harness.sources.scenarios.drive import Drive
from sim_bridge.scene import Pose, Scene


class Moment(NamedTuple):
    time_s: float
    robot: Pose
    speed: float
    props: tuple[Pose, ...]


def _whole(pose: Pose) -> Pose:
    # EyeSim's wire carries whole millimetres and degrees; so every simulator sees the same poses.
    return Pose(round(pose.x), round(pose.y), round(pose.heading) % 360)


@dataclass(frozen=True)
class Episode:
    scenario: str
    name: str
    key: str
    scene: Scene
    camera: Drive
    movers: tuple[Drive, ...]
    frames: int
    interval_s: float
    notes: tuple[str, ...] = ()  # what was skipped or assumed in the files of its world

    def moment(self, frame: int) -> Moment:
        time = frame * self.interval_s
        robot, speed = self.camera.at(time)
        return Moment(
            time, _whole(robot), speed, tuple(_whole(drive.at(time)[0]) for drive in self.movers)
        )


def frame_times(seconds: float, fps: float, frames: int | None) -> tuple[int, float]:
    """How many frames, and how far apart. A stated number is spread over the whole drive."""
    if frames is None:
        return math.floor(seconds * fps + 1e-9) + 1, 1 / fps
    return frames, seconds / (frames - 1) if seconds and frames > 1 else 1 / fps
