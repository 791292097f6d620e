"""One concrete run of a scenario: its scene, and where everything is in each frame."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from harness.core.frames import Truth
from sim_bridge.scene import Pose, Scene


class _Leg(NamedTuple):
    start: Pose
    distance: float
    angle: float
    seconds: float

    def pose(self, share: float) -> Pose:
        half_turn = math.radians(self.angle * share) / 2
        chord = self.distance * share * (math.sin(half_turn) / half_turn if half_turn else 1)
        bearing = math.radians(self.start.heading) + half_turn
        x, y = self.start.x + chord * math.cos(bearing), self.start.y + chord * math.sin(bearing)
        return Pose(x, y, self.start.heading + self.angle * share)


class Drive:
    """Where a robot is at any time. Every move is an arc at constant speed."""

    def __init__(self, start: Pose, speed: float, turn_rate: float) -> None:
        self._speed, self._turn_rate = speed, turn_rate
        self._legs: list[_Leg] = []
        self._end = start

    @property
    def seconds(self) -> float:
        return sum(leg.seconds for leg in self._legs)

    def curve(self, distance: float, angle: float) -> None:
        self._add(
            distance,
            angle,
            abs(distance) / self._speed if distance else abs(angle) / self._turn_rate,
        )

    def wait(self, seconds: float) -> None:
        self._add(0, 0, seconds)

    def go_to(self, x: float, y: float) -> None:
        """Turns on the spot by the shorter way, then drives straight."""
        across, up = x - self._end.x, y - self._end.y
        if across or up:
            self.curve(
                0, (math.degrees(math.atan2(up, across)) - self._end.heading + 180) % 360 - 180
            )
            self.curve(math.hypot(across, up), 0)

    def at(self, time: float) -> tuple[Pose, float]:
        """The pose and the speed. After its last move the robot stands still."""
        for leg in self._legs:
            if time <= leg.seconds + 1e-9:
                return leg.pose(time / leg.seconds), leg.distance / leg.seconds
            time -= leg.seconds
        return self._end, 0.0

    def _add(self, distance: float, angle: float, seconds: float) -> None:
        if seconds > 0:
            self._legs.append(_Leg(self._end, distance, angle, seconds))
            self._end = self._legs[-1].pose(1)


class Moment(NamedTuple):
    time_s: float
    robot: Pose
    speed: float
    props: tuple[Pose, ...]


def _rounded(pose: Pose) -> Pose:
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
    regions: tuple[Truth, ...] = ()  # to ignore in every frame: what its backdrop shows
    entries: tuple[int, ...] = ()  # for each scripted prop, its place in the scenario's `objects`
    world_scale: float = 1  # how many times larger its weather is than the track's

    def moment(self, frame: int) -> Moment:
        time = frame * self.interval_s
        robot, speed = self.camera.at(time)
        return Moment(
            time,
            _rounded(robot),
            speed,
            tuple(_rounded(drive.at(time)[0]) for drive in self.movers),
        )


def frame_times(seconds: float, fps: float, frames: int | None) -> tuple[int, float]:
    """How many frames, and how far apart. A stated number is spread over the whole drive."""
    if frames is None:
        return math.floor(seconds * fps + 1e-9) + 1, 1 / fps
    return frames, seconds / (frames - 1) if seconds and frames > 1 else 1 / fps
