"""Measures, on a real installation, everything that the truth boxes take on trust."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.eyesim.controller import Angles, Convention, difference
from sim_bridge.eyesim.files.models import builtin_models
from sim_bridge.eyesim.simulator import EyeSim
from sim_bridge.protocol import Observation
from sim_bridge.scene import Camera, Layout, Pose, Prop, Scene, Shape, Wall, World, shortest_turn
from sim_bridge.shapes.mesh import cylinder

Box = tuple[float, float, float, float]
_ROBOT = Pose(300, 1500, 0)
_GREEN = (60, 190, 70)  # a screen that none of the objects is the colour of
_FLOOR, _MM_PER_TEXEL = 3000, 5
# An orange square on the floor, ahead of the robot and to its left, below where objects will stand.
_ORANGE, _MARK_AHEAD, _MARK_LEFT, _MARK_SIDE = (240, 120, 20), 290, 70, 60
_RADIUS, _HEIGHT, _ARM = 15, 300, 400
_NEAR, _FAR, _PIVOT = 750, 1800, 1300
_PILLAR_MESH = cylinder(_RADIUS, 0, _HEIGHT, (230, 30, 200))
# A pillar looks the same however it is turned. A pointer's pillar stands ahead of the object's
# origin, and shows how it was turned. A lopsided one's stands to the left, and shows a mirroring.
_PILLAR, _POINTER, _LOPSIDED = (
    Prop("can", _ROBOT, shape=Shape((_PILLAR_MESH.moved(offset),)))
    for offset in ((0, 0, 0), (_ARM, 0, 0), (0, _ARM, 0))
)
_ROBOT_ANGLES = Angles(Convention(-1), Convention(1))
_FOV_SLACK, _LENS_SLACK, _TURN_SLACK, _BOX_SLACK = 2, 20, 3, 4
_MARK_SLACK = 60
_VISIBLE = 25


class Finding(NamedTuple):
    subject: str
    ok: bool
    detail: str


class Shot(NamedTuple):
    name: str
    observation: Observation
    box: Box | None  # round what appeared in the picture


class _Lens(NamedTuple):
    focal_length: float
    forward: float
    up: float
    yaw: float


def _ahead(distance: float, left: float = 0, heading: float = 180) -> Pose:
    return Pose(_ROBOT.x + distance, _ROBOT.y + left, heading)


@cache
def _world() -> World:
    side = _FLOOR // _MM_PER_TEXEL
    texture = np.full((side, side, 3), _GREEN, np.uint8)
    x, y, _ = _ahead(_MARK_AHEAD, _MARK_LEFT)
    mark = np.array([x - _MARK_SIDE / 2, _FLOOR - y - _MARK_SIDE / 2, _MARK_SIDE, _MARK_SIDE])
    left, top, width, height = (mark // _MM_PER_TEXEL).astype(int)
    texture[top : top + height, left : left + width] = _ORANGE
    screen = Wall(2400, 0, 2400, _FLOOR, 10, 1500, *_GREEN)
    return World(layout=Layout((_FLOOR, _FLOOR), (screen,), texture))


def _test_objects() -> dict[str, Prop]:
    """EyeSim's own objects, and two exported ones."""
    models = [model for model in builtin_models().values() if not model.camera]
    # All as cans, since a crate would get no truth box.
    own = {one.name: Prop("can", _ahead(650, -60, 150), shape=one.shape("can")) for one in models}
    return own | {
        "exported sign": Prop("stop", _ahead(450, 110, 200)),
        "exported robot": Prop("eyebot_blue", _ahead(550, -150, 120)),
    }


def check_scenes(camera: Camera) -> list[Scene]:
    props = (_PILLAR, _POINTER, _LOPSIDED, *_test_objects().values())
    return [Scene(_world(), props, camera)]


def _appeared(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> Box | None:
    change = difference(before, after)
    # A shadow dims the three channels alike.
    dimming = (after + 1.0) / (before + 1.0)
    change[np.ptp(dimming, axis=2) < 0.1] = 0
    if (change > _VISIBLE).sum() < 20:
        return None
    # A soft edge lies where it reaches half of the change.
    edge = max(_VISIBLE, np.median(change[change > _VISIBLE]) / 2)
    x, y, width, height = cv2.boundingRect((change > edge).astype(np.uint8))
    return x, y, x + width, y + height


@dataclass
class _Photographer:
    simulator: EyeSim
    camera: Camera

    def __post_init__(self) -> None:
        self.empty = self._observe().image
        self.shots: list[Shot] = []

    def _observe(self, *placed: tuple[Prop, Pose]) -> Observation:
        props = tuple(prop for prop, _ in placed)
        self.simulator.load(Scene(_world(), props, self.camera))
        return self.simulator.observe(_ROBOT, [pose for _, pose in placed])

    def shoot(self, name: str, prop: Prop, pose: Pose) -> Shot:
        observation = self._observe((prop, pose))
        self.shots.append(Shot(name, observation, _appeared(self.empty, observation.image)))
        return self.shots[-1]


def _measure_lens(photos: _Photographer) -> _Lens | None:
    """From one pillar's height in the picture at two distances."""
    near, far = (photos.shoot(f"pillar at {d}", _PILLAR, _ahead(d)).box for d in (_NEAR, _FAR))
    if not (near and far) or near[3] - near[1] <= far[3] - far[1]:
        return None
    tall, short, camera = near[3] - near[1], far[3] - far[1], photos.camera
    focal = (_FAR - _NEAR) / _HEIGHT / (1 / short - 1 / tall)
    return _Lens(
        focal,
        _NEAR - _RADIUS - focal * _HEIGHT / tall,
        (near[3] - camera.height / 2) * _HEIGHT / tall,
        math.degrees(math.atan2(camera.width - far[0] - far[2], 2 * focal)),
    )


def _lens_findings(lens: _Lens, camera: Camera) -> list[Finding]:
    fov = 2 * math.degrees(math.atan2(camera.height / 2, lens.focal_length))
    return [
        Finding(
            "field of view",
            abs(fov - camera.vertical_fov) <= _FOV_SLACK,
            f"{fov:.1f}° vertical, expected {camera.vertical_fov:g}°; `camera.fov` sets it",
        ),
        Finding(
            "lens position",
            math.dist(lens[1:3], (camera.forward, camera.up)) <= _LENS_SLACK,
            f"{lens.forward:.0f} mm ahead and {lens.up:.0f} mm up, expected "
            f"{camera.forward:.0f} and {camera.up:.0f}",
        ),
        Finding(
            "camera angle", abs(lens.yaw) <= 1, f"{abs(lens.yaw):.1f}° off the robot's heading"
        ),
    ]


def _pillar_bearing(
    photos: _Photographer, lens: _Lens, name: str, prop: Prop, heading: float
) -> float | None:
    """Finds where a pillar stands, and gives its direction from its object's origin and heading."""
    box = photos.shoot(name, prop, _ahead(_PIVOT, 0, heading)).box
    if box is None:
        return None
    depth = lens.focal_length * _HEIGHT / (box[3] - box[1]) + _RADIUS
    left = depth * (photos.camera.width - box[0] - box[2]) / 2 / lens.focal_length
    left -= depth * math.tan(math.radians(lens.yaw))
    return shortest_turn(math.degrees(math.atan2(left, depth + lens.forward - _PIVOT)) - heading)


def _mesh_findings(photos: _Photographer, lens: _Lens, angles: Angles) -> list[Finding]:
    front = _pillar_bearing(photos, lens, "pointer at 180", _POINTER, 180)
    turned = _pillar_bearing(photos, lens, "pointer at 135", _POINTER, 135)
    side = _pillar_bearing(photos, lens, "lopsided object", _LOPSIDED, 180)
    if front is None or turned is None or side is None:
        return [Finding("object angle", False, "a test object is not in the picture")]
    worst = max(front, turned, key=abs)
    angle = f"set as {angles.setting}, read as {angles.reading}; meshes are {worst:+.0f}° off"
    # From the pointer's bearing, so that a mesh which is only turned does not count as mirrored.
    on_left = shortest_turn(side - front) > 0
    sides = "on its left" if on_left else "on its right, so signs will be in mirror writing"
    return [
        Finding("object angle", abs(worst) <= _TURN_SLACK, angle),
        Finding("mesh mirroring", on_left, f"a mesh's left-hand part is drawn {sides}"),
    ]


def _floor_finding(image: NDArray[np.uint8], lens: _Lens) -> Finding:
    """Finds the orange mark below the horizon, and works out where on the floor it lies."""
    below = cv2.medianBlur(image, 3)[len(image) // 2 :].astype(int)
    rows, columns = np.nonzero(below[..., 0] - below[..., 1] > _VISIBLE)
    if len(rows) < 20:
        detail = "its mark is not in the picture, so the floor is turned, mirrored or not loaded"
        return Finding("floor texture", False, detail)
    depth = lens.focal_length * lens.up / (np.median(rows) + 0.5)
    left = depth * (image.shape[1] / 2 - np.median(columns)) / lens.focal_length
    gap = math.dist((depth + lens.forward, left), (_MARK_AHEAD, _MARK_LEFT))
    return Finding("floor texture", gap <= _MARK_SLACK, f"its mark is {gap:.0f} mm from its place")


def _fit(shot: Shot, edges: int) -> Finding:
    if shot.box is None or not shot.observation.sightings:
        return Finding(shot.name, False, "it is not in the picture")
    gap = np.abs(np.subtract(shot.box, shot.observation.sightings[0].box))[:edges].max()
    return Finding(shot.name, bool(gap <= _BOX_SLACK), f"{gap:.1f} pixels from its truth box")


def check(simulator: EyeSim, camera: Camera) -> tuple[list[Finding], list[Shot]]:
    """EyeSim must have the scene of `check_scenes` loaded."""
    simulator.prepare(check_scenes(camera))
    controller, photos = simulator.controller, _Photographer(simulator, camera)
    robot = f"set as {controller.robot_angles.setting}, read as {controller.robot_angles.reading}"
    as_known = controller.robot_angles == _ROBOT_ANGLES
    protocol = (
        f"2019 dialect, with poses of {controller.pose_bytes} bytes, "
        f"acknowledging with {controller.acknowledgement!r:.30}"
    )
    if not as_known:
        robot += ", expected -phi and phi; runs correct for it"
    findings = [
        Finding("protocol", True, protocol),
        Finding("stale frames", True, f"{controller.stale_frames} after a move; runs discard more"),
        Finding("robot angle", as_known, robot),
    ]
    if lens := _measure_lens(photos):
        findings += _lens_findings(lens, camera)
        findings += _mesh_findings(photos, lens, controller.object_angles)
        findings.append(_floor_finding(photos.empty, lens))
    else:
        findings.append(Finding("field of view", False, "the pillar is not in the picture"))
    for name, prop in _test_objects().items():
        # A sign's box ends at its plate, above the pole that the picture also shows.
        findings.append(_fit(photos.shoot(name, prop, prop.pose), 3 if prop.kind == "stop" else 4))
    return findings, photos.shots
