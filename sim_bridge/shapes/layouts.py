"""A floor and walls from a file, under a plain sky."""

import math
from collections import defaultdict
from dataclasses import replace

from sim_bridge.scene import Layout, Pose, Wall
from sim_bridge.shapes.mesh import Mesh, box, joined, picture, polygons

FLOOR_GREY = (150, 150, 150)
_SKY = (200, 215, 235)
_SKY_MARGIN = 3000.0


def enclosure(left: float, bottom: float, right: float, top: float) -> list[Wall]:
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return [Wall(*corners[n - 1], *corners[n]) for n in range(4)]


def reach(layout: Layout) -> tuple[float, float]:
    """The largest x and y, since walls may stand beyond the floor."""
    ends = [layout.floor, *(end for wall in layout.walls for end in (wall[:2], wall[2:4]))]
    return max(x for x, _ in ends), max(y for _, y in ends)


def _wall(wall: Wall) -> Mesh:
    across, up = wall.x2 - wall.x1, wall.y2 - wall.y1
    length = math.hypot(across, up)
    slab = box((length / 2, 0, wall.top / 2), (length, wall.thickness, wall.top), wall[6:])
    return slab.at(Pose(wall.x1, wall.y1, math.degrees(math.atan2(up, across))))


def layout_meshes(layout: Layout) -> list[Mesh]:
    width, height = layout.floor
    corners = [(0, 0, 0), (width, 0, 0), (width, height, 0), (0, height, 0)]
    plain = layout.texture is None
    floor = polygons([corners], FLOOR_GREY) if plain else picture(corners, layout.texture)  # type: ignore[arg-type]
    right, top = reach(layout)
    size = (right + 2 * _SKY_MARGIN, top + 2 * _SKY_MARGIN, _SKY_MARGIN)
    sky = box((right / 2, top / 2, _SKY_MARGIN / 2 - 20), size, _SKY)
    # A maze has hundreds of walls, and each mesh costs a draw call.
    by_color = defaultdict(list)
    for wall in layout.walls:
        if wall[:2] != wall[2:4]:
            by_color[wall[6:]].append(_wall(wall))
    return [floor, replace(sky, faces=sky.faces[:, ::-1]), *map(joined, by_color.values())]
