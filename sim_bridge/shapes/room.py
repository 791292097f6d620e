"""What surrounds the objects: the track's table in its room, or a floor and walls from a file."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sim_bridge.art.clutter import cloud, draw_wall, random_color
from sim_bridge.scene import Layout, Pose, Wall, World
from sim_bridge.shapes.mesh import Mesh, box, joined, picture, polygons
from sim_bridge.shapes.track import FLOOR, carolo_markings

_CEILING = 2400.0
_MARGINS = (600, 1100)  # from the table to the walls
_BARRIER = 110.0
_BARRIER_PAINT, _ROAD_PAINT = (228, 226, 215), (240, 240, 235)
_MM_PER_TEXEL = 4
_MARKED = ("carolo", "lab")
FLOOR_GREY = (150, 150, 150)
_SKY = (200, 215, 235)
_SKY_MARGIN = 3000.0


@dataclass(frozen=True)
class Light:
    """RGB strengths from 0 to 1, and the direction that the main lamp shines in."""

    ambient: tuple[float, ...]
    lamp: tuple[float, ...]
    direction: tuple[float, ...]
    room_glow: float = 0  # light that reaches the room but not the objects in it


def world_light(world: World) -> Light:
    rng = np.random.default_rng([world.style, 1])
    # Fluorescent tubes and a cheap white balance lean towards green and yellow.
    tint = rng.uniform((0.88, 0.96, 0.78), 1.0) * rng.uniform(0.82, 1.08)
    bearing = rng.uniform(0, 2 * np.pi)
    # In a laboratory the lamps are overhead and the windows behind, so an upright sign may be dim.
    share = rng.uniform(0.55, 1.05) if world.track == "lab" else 1
    return Light(
        tuple(0.76 * share * tint),
        tuple(0.34 * share * tint),
        (np.cos(bearing), np.sin(bearing), -1.3),
        max(0, 0.85 * (1 - share)),
    )


def _corners(margin: float) -> list[tuple[float, float]]:
    right, top = FLOOR[0] + margin, FLOOR[1] + margin
    return [(-margin, -margin), (right, -margin), (right, top), (-margin, top)]


def _floor(rng: np.random.Generator, track: str) -> list[Mesh]:
    grey = rng.uniform(*((55, 100) if track == "lab" else (45, 85)))
    wear = grey + 5 * cloud(rng, 256, 256, 10) + 2 * cloud(rng, 256, 256, 90)
    texture = np.dstack([wear] * 3).astype(np.uint8)
    meshes = [picture([(*corner, 0) for corner in _corners(0)], texture)]
    if track in _MARKED:
        meshes.append(polygons(list(np.insert(carolo_markings(), 2, 0.5, axis=2)), _ROAD_PAINT))
    return meshes


def world_meshes(world: World) -> list[Mesh]:
    if world.layout:
        return _layout_meshes(world.layout)
    rng = np.random.default_rng([world.style, 0])
    meshes = _floor(rng, world.track)
    margin, paint = rng.uniform(*_MARGINS), rng.uniform(175, 225) + rng.uniform(-8, 8, 3)
    table, room = _corners(0), _corners(margin)
    meshes.append(polygons([[(*corner, _CEILING) for corner in room[::-1]]], (235, 235, 230)))
    meshes.append(polygons([[(*corner, -5) for corner in room]], (95, 90, 85)))
    for side in range(4):
        left, right = room[side], room[side - 1]
        wall = [(*left, -5), (*right, -5), (*right, _CEILING), (*left, _CEILING)]
        meshes.append(picture(wall, draw_wall(rng, paint)))
        edge = Pose(*table[side], 90 * side)
        length = FLOOR[side % 2]
        barrier = box((length / 2, -8, _BARRIER / 2), (length, 16, _BARRIER), _BARRIER_PAINT)
        meshes.append(barrier.at(edge))
        for _ in range(7):
            size = rng.uniform((80, 80, 130), (450, 300, 520)).tolist()
            centre = (rng.uniform(0, length), -rng.uniform(200, margin - 150), size[2] / 2)
            meshes.append(box(centre, size, random_color(rng)).at(edge))
    return meshes


def table_layout(track: str) -> Layout:
    """The floor and its barrier without the room, for a simulator that draws only those."""
    texture = np.full((*(int(side / _MM_PER_TEXEL) for side in FLOOR[::-1]), 3), 65, np.uint8)
    if track in _MARKED:
        for quad in np.round(carolo_markings() / _MM_PER_TEXEL - 0.5).astype(np.int32):
            cv2.fillConvexPoly(texture, quad, _ROAD_PAINT)
    ends = _corners(8)
    walls = [Wall(*ends[n - 1], *ends[n], 16, _BARRIER, *_BARRIER_PAINT) for n in range(4)]
    return Layout(FLOOR, tuple(walls), texture[::-1].copy())


def enclosure(left: float, bottom: float, right: float, top: float) -> list[Wall]:
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return [Wall(*corners[n - 1], *corners[n]) for n in range(4)]


def reach(layout: Layout) -> tuple[float, float]:
    """The largest x and y, since walls may stand beyond the floor."""
    ends = [layout.floor, *(end for wall in layout.walls for end in (wall[:2], wall[2:4]))]
    return max(x for x, _ in ends), max(y for _, y in ends)


def room_bounds(world: World) -> tuple[float, float, float, float]:
    """Left, bottom, right and top of the largest room that an indoor world can have."""
    right, top = reach(world.layout) if world.layout else FLOOR
    margin = _SKY_MARGIN if world.layout else _MARGINS[1]
    return -margin, -margin, right + margin, top + margin


def _wall(wall: Wall) -> Mesh:
    across, up = wall.x2 - wall.x1, wall.y2 - wall.y1
    length = math.hypot(across, up)
    slab = box((length / 2, 0, wall.top / 2), (length, wall.thickness, wall.top), wall[6:])
    return slab.at(Pose(wall.x1, wall.y1, math.degrees(math.atan2(up, across))))


def _layout_meshes(layout: Layout) -> list[Mesh]:
    width, height = layout.floor
    corners = [(0, 0, 0), (width, 0, 0), (width, height, 0), (0, height, 0)]
    texture = layout.texture
    floor = polygons([corners], FLOOR_GREY) if texture is None else picture(corners, texture)
    right, top = reach(layout)
    size = (right + 2 * _SKY_MARGIN, top + 2 * _SKY_MARGIN, _SKY_MARGIN)
    sky = box((right / 2, top / 2, _SKY_MARGIN / 2 - 20), size, _SKY)
    # A maze has hundreds of walls, and each mesh costs a draw call.
    by_color = defaultdict(list)
    for wall in layout.walls:
        if wall[:2] != wall[2:4]:
            by_color[wall[6:]].append(_wall(wall))
    return [floor, replace(sky, faces=sky.faces[:, ::-1]), *map(joined, by_color.values())]
