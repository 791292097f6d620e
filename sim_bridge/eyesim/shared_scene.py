"""One EyeSim scene that serves every episode of a run.

EyeSim can move objects but not create them. So this scene holds all that any episode needs, and
those not in use wait in a garage: a pen beside the floor, with walls too high to see over.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.models import OBSTACLE
from sim_bridge.eyesim.files.text import shrunk
from sim_bridge.scene import Camera, Layout, Pose, Prop, Scene, Shape, fingerprint, refuse_lacking
from sim_bridge.shapes.mesh import box
from sim_bridge.shapes.props import prop_meshes
from sim_bridge.shapes.room import FLOOR_GREY, enclosure, reach, table_layout

# Indices in `SharedScene.props`. The ID posts never move: where they stand identifies the scene,
# and their headings show how EyeSim reports an angle. The probe is moved to calibrate.
ID_POSTS, PROBE = (0, 1), 2
_EXPORT_VERSION = 2  # so that a scene whose files were written by other rules is refused
EYESIM_FEATURES = ("meshes",)
_MOST_OBJECTS = 500
_GAP = 300.0
_BAY = 1000.0  # the side of the clear square that calibration drives in
_POST_STRIP = 400.0
_POST_STEP = 5
_POST = Shape((box((0, 0, 150), (60, 60, 300), (230, 30, 200)),))


def _geometry(prop: Prop) -> str:
    """The same for two props of the same geometry, however they are painted."""
    own = (prop.shape.content, prop.shape.keyword) if prop.shape else (prop.size, prop.pole_height)
    return fingerprint(prop.kind, *own, *([prop.size] if prop.is_asset else []))


def _by_geometry(props: Sequence[Prop], first: int = 0) -> dict[str, list[int]]:
    indices = defaultdict(list)
    for index in range(first, len(props)):
        indices[_geometry(props[index])].append(index)
    return indices


@dataclass(frozen=True)
class SharedScene:
    layout: Layout
    camera: Camera
    props: tuple[Prop, ...]  # each where it parks in the garage
    bay: Pose

    def indices_of(self, props: Sequence[Prop]) -> list[int]:
        """For each of an episode's props, the index of the object that stands for it."""
        free = _by_geometry(self.props, PROBE + 1)
        try:
            return [free[_geometry(prop)].pop(0) for prop in props]
        except IndexError:
            raise SimulatorError("This scene is not one that EyeSim was prepared for.") from None


def _needed_props(scenes: Sequence[Scene]) -> list[Prop]:
    needed: dict[tuple[str, int], Prop] = {}
    for scene in scenes:
        for geometry, indices in _by_geometry(scene.props).items():
            for twin, index in enumerate(indices):
                needed.setdefault((geometry, twin), scene.props[index])
        if len(needed) > _MOST_OBJECTS:
            raise SimulatorError(
                f"These episodes need more than the limit of {_MOST_OBJECTS} objects in EyeSim, "
                "one for each size drawn. Run fewer, or fix `size` and `pole_height`."
            )
    return list(needed.values())


def _extended(layout: Layout, floor: tuple[float, float]) -> cv2.typing.MatLike | None:
    """EyeSim stretches the texture over the whole floor, garage included."""
    if layout.texture is None:
        return None
    shares = np.divide(layout.floor, floor)
    columns, rows = np.minimum(np.round(layout.texture.shape[1::-1] / shares), 4096).astype(int)
    width, height = np.maximum(np.round(shares * (columns, rows)), 1).astype(int)
    texture = np.full((rows, columns, 3), FLOOR_GREY, np.uint8)
    texture[-height:, :width] = cv2.resize(layout.texture, (width, height))
    return shrunk(texture)


def share_scenes(scenes: Sequence[Scene]) -> SharedScene:
    refuse_lacking(scenes, EYESIM_FEATURES, "EyeSim")
    if len({(one.world.layout or one.world.track, one.camera) for one in scenes}) != 1:
        raise SimulatorError(
            "EyeSim shows one world through one camera, and these scenarios have several. "
            "Export and run them one at a time, and give `camera.height` no range."
        )
    world, camera, needed = scenes[0].world, scenes[0].camera, _needed_props(scenes)
    layout = world.layout or table_layout(world.track)
    meshes = [*_POST.meshes, *(mesh for prop in needed for mesh in prop_meshes(prop))]
    corners = np.vstack([mesh.vertices for mesh in meshes])
    pitch = math.ceil(2 * np.hypot(corners[:, 0], corners[:, 1]).max()) + 40
    columns = max(1, math.ceil(math.sqrt(len(needed))))
    left, first_row = math.ceil(reach(layout)[0] + _GAP), _BAY + _POST_STRIP
    right, top = left + max(_BAY, columns * pitch), first_row + columns * pitch
    parked = []
    for index, prop in enumerate(needed):
        row, column = divmod(index, columns)
        x, y = left + (column + 0.5) * pitch // 1, first_row + (row + 0.5) * pitch // 1
        parked.append(replace(prop, pose=Pose(x, y, 0)))
    wall_top = math.ceil(max(corners[:, 2].max(), camera.up)) + 100
    garage = [wall._replace(top=wall_top) for wall in enclosure(left, 0, right, top)]
    floor = (right, max(top, layout.floor[1]))

    lens = (camera.forward, camera.up)
    name = fingerprint(_EXPORT_VERSION, layout.content, lens, *map(_geometry, needed))
    x1, y1, x2, y2 = (60 + _POST_STEP * (byte % 50) for byte in bytes.fromhex(name)[:4])
    posts = [
        Pose(left + x1, _BAY + y1, 0),
        Pose(left + _POST_STRIP + x2, _BAY + y2, 90),
        Pose(left + _BAY - 100, _BAY + 200, 0),
    ]
    return SharedScene(
        Layout(floor, (*layout.walls, *garage), _extended(layout, floor)),
        camera,
        (*(Prop(OBSTACLE, pose, shape=_POST) for pose in posts), *parked),
        Pose(left + _BAY / 2, _BAY / 2, 0),
    )
