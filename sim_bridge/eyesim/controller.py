"""Moves the objects of the scene that EyeSim has loaded, and takes pictures once they are still."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.connection import OWN_ROBOT, Connection, WirePose
from sim_bridge.eyesim.files.models import phi_to_heading
from sim_bridge.eyesim.shared_scene import ID_POSTS, PROBE, SharedScene
from sim_bridge.scene import Pose, shortest_turn

_VEER = 2.5  # how far a simulated drive may veer
ROBOT = -1  # beside the indices in `SharedScene.props`
_ROBOT_DROP = 4
_POST_SLACK = 2
_FURTHEST_PUSH = 100
_SETTLE_SECONDS = 4
_TEST_DRIVE, _TEST_SPEED = 200, 200
_LEAST_DISCARDED, _MOST_STALE = 2, 15


class Convention(NamedTuple):
    """heading = sign * phi + offset. It differs between setting and reading, and by version."""

    sign: int = 1
    offset: int = 0

    def heading(self, phi: float) -> float:
        return (self.sign * phi + self.offset) % 360

    def phi(self, heading: float) -> int:
        return round(self.sign * (heading - self.offset)) % 360

    def __str__(self) -> str:
        return f"{'-' * (self.sign < 0)}phi" + (f" {self.offset:+}°" if self.offset else "")

    @classmethod
    def through(cls, phis: Sequence[float], headings: Sequence[float], what: str) -> "Convention":
        """From two samples a quarter turn apart."""
        by_phi, by_heading = (shortest_turn(last - first) for first, last in (phis, headings))
        if max(abs(abs(turn) - 90) for turn in (by_phi, by_heading)) > 4 * _VEER:
            raise SimulatorError(
                f"EyeSim's angle of {what} cannot be calibrated: phi changed by {by_phi:.0f}° "
                f"while the heading changed by {by_heading:.0f}°. Load the scene again, unpaused."
            )
        sign = 1 if by_phi * by_heading > 0 else -1
        offset = headings[0] - sign * phis[0]
        square = 90 * round(offset / 90)
        return cls(sign, round(shortest_turn(square if abs(offset - square) < _VEER else offset)))


class Angles(NamedTuple):
    setting: Convention = Convention()
    reading: Convention = Convention()


def difference(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For each pixel, and deaf to salt-and-pepper noise."""
    return np.asarray(cv2.absdiff(cv2.medianBlur(before, 3), cv2.medianBlur(after, 3)).max(axis=2))


def _still(before: WirePose, after: WirePose) -> bool:
    return math.dist(before[:3], after[:3]) <= 1 and shortest_turn(before.phi - after.phi) == 0


class Controller:
    def __init__(self, connection: Connection, scene: SharedScene) -> None:
        """Checks the scene, and calibrates. An earlier run may have left things anywhere."""
        self._connection, self.scene = connection, scene
        self._first_id = self._find_first_id()
        self._asked: dict[int, Pose] = {}
        self.robot_angles = self.object_angles = Angles()
        self.pose_bytes, self.acknowledgement = connection.pose_bytes, b""
        self.object_angles = self._calibrate_objects()
        self.arrange({})
        self.robot_angles = self._calibrate_robot()
        self.stale_frames = self._count_stale_frames()

    def _wrong_scene(self, cause: str) -> SimulatorError:
        return SimulatorError(
            f"{self._connection.name} has another scene loaded: {cause}. For a run, load the one "
            "that `eyechart eyesim export` writes for the same sources."
        )

    def _find_first_id(self) -> int:
        (robots, objects), props = self._connection.counts(), self.scene.props
        if (robots, objects) != (1, len(props)):
            raise self._wrong_scene(
                f"it has {robots} robots and {objects} objects, not 1 and {len(props)}"
            )
        # The robot comes first in the file, and takes an id where the two share a counter.
        for first in (2, 1):
            found = [self._connection.pose(first + index) for index in ID_POSTS]
            if all(
                pose and math.dist(pose[:2], props[index].pose[:2]) <= _POST_SLACK
                for index, pose in zip(ID_POSTS, found, strict=True)
            ):
                return first
        raise self._wrong_scene("its first two objects are not where they should be")

    def _id(self, body: int) -> int:
        return OWN_ROBOT if body == ROBOT else self._first_id + body

    def _angles(self, body: int) -> tuple[Angles, float]:
        if body == ROBOT:
            return self.robot_angles, 0
        return self.object_angles, phi_to_heading(self.scene.props[body].kind)

    def _wire_pose(self, body: int) -> WirePose:
        if pose := self._connection.pose(self._id(body)):
            return pose
        raise self._wrong_scene(f"object {self._id(body)} is missing")

    def _send(self, body: int, pose: Pose) -> None:
        angles, turn = self._angles(body)
        height, phi = _ROBOT_DROP * (body == ROBOT), angles.setting.phi(pose.heading - turn)
        wire = WirePose(round(pose.x), round(pose.y), height, phi)
        self.acknowledgement = self._connection.move(self._id(body), wire)

    def _settled(self, body: int) -> WirePose:
        deadline = time.monotonic() + _SETTLE_SECONDS
        before = self._wire_pose(body)
        while not _still(before, after := self._wire_pose(body)):
            if time.monotonic() > deadline:
                raise SimulatorError(
                    f"{self._connection.name}: {self._name(body)} is still moving after "
                    f"{_SETTLE_SECONDS} s, at {after.x}, {after.y}. Keep it on the floor."
                )
            before = after
        return after

    def _name(self, body: int) -> str:
        return "the robot" if body == ROBOT else f"a {self.scene.props[body].kind}"

    def _calibrate_objects(self) -> Angles:
        """The ID posts' headings are known from the file, and give the way that phi is read."""
        props = self.scene.props
        phis = [self._wire_pose(index).phi for index in ID_POSTS]
        reading = Convention.through(phis, [props[n].pose.heading for n in ID_POSTS], "objects")
        headings = []
        for phi in (0, 90):
            self._send(PROBE, props[PROBE].pose._replace(heading=phi))
            headings.append(reading.heading(self._settled(PROBE).phi))
        return Angles(Convention.through([0, 90], headings, "objects"), reading)

    def _calibrate_robot(self) -> Angles:
        """Only a drive shows which way the robot really points."""
        read: list[float] = []
        headings = []
        for phi in (0, 90):
            self._send(ROBOT, self.scene.bay._replace(heading=phi))
            start = self._settled(ROBOT)
            self._connection.drive_straight(_TEST_DRIVE, _TEST_SPEED)
            end = self._settled(ROBOT)
            read.append(start.phi)
            headings.append(math.degrees(math.atan2(end.y - start.y, end.x - start.x)))
        return Angles(*(Convention.through(p, headings, "the robot") for p in ([0, 90], read)))

    def _count_stale_frames(self) -> int:
        """How many pictures still show the old scene after a move."""
        camera, bay = self.scene.camera, self.scene.bay
        self._connection.resize(camera.width, camera.height)
        self.arrange({ROBOT: bay})
        before = self._picture_after(_MOST_STALE)
        self._send(PROBE, bay._replace(x=bay.x + camera.forward + 120))
        del self._asked[PROBE]
        for stale in range(_MOST_STALE):
            if (difference(before, self._picture_after(0)) > 30).mean() > 0.03:
                return stale
        raise SimulatorError(
            f"{self._connection.name}: its picture does not show an object put in front of the "
            "camera. Keep its window visible, and look in its log for meshes that did not load."
        )

    def _picture_after(self, discarded: int) -> NDArray[np.uint8]:
        for taken in range(discarded + _MOST_STALE):
            image = self._connection.image()
            if image is not None and taken >= discarded:
                return image
        raise SimulatorError(
            f"{self._connection.name} keeps sending pictures of another size than was asked for."
        )

    def arrange(self, poses: Mapping[int, Pose]) -> dict[int, Pose]:
        """Parks every other prop. Returns where those in `poses` came to rest."""
        parked = {n: prop.pose for n, prop in enumerate(self.scene.props) if n not in ID_POSTS}
        for body, pose in (parked | dict(poses)).items():
            if self._asked.get(body) != pose:
                self._send(body, pose)
                self._asked[body] = pose
        rested = {}
        for body, pose in poses.items():
            (x, y, _, phi), (angles, turn) = self._settled(body), self._angles(body)
            rested[body] = Pose(x, y, (angles.reading.heading(phi) + turn) % 360)
            if math.dist((x, y), pose[:2]) > _FURTHEST_PUSH:
                raise SimulatorError(
                    f"{self._connection.name}: {self._name(body)} was put at {pose.x:g}, "
                    f"{pose.y:g} and came to rest at {x}, {y}. Keep it clear of walls."
                )
        return rested

    def picture(self) -> NDArray[np.uint8]:
        return self._picture_after(max(_LEAST_DISCARDED, self.stale_frames + 1))
