"""Finds the objects that the camera never sees, before anything is drawn.

An object is taken to fill an upright cylinder, so one that is reported is surely unseen.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.sources.scenarios.episodes import Drive, Episode
from harness.sources.scenarios.simulated import smallest_pixels
from sim_bridge.rays import border_rays, camera_axes
from sim_bridge.scene import OUTDOOR_REACH, Pose, Prop, Scene, World
from sim_bridge.shapes.props import extent
from sim_bridge.shapes.room import room_bounds

# An object that is still unseen after this many frames gets no verdict.
_MOST_LOOKS = 20_000
_NEAREST = 10  # no simulator draws what is nearer the lens
_SEEN, _TOO_SMALL, _BEHIND_WALL, _OUT_OF_FRAME, _OUT_OF_ROOM, _BEYOND_SKYLINE = range(6)
_REASONS = {
    _TOO_SMALL: "is never large enough in the picture to count. Move it nearer",
    _BEHIND_WALL: "is behind a wall whenever the camera looks its way. Move it, or the camera",
    _OUT_OF_FRAME: "is never in view. Check its `at`, in mm, and the camera's `start` and `pitch`",
    _OUT_OF_ROOM: "is outside the room. Move it in, or use `world: outdoor`",
    _BEYOND_SKYLINE: f"is never in view within {OUTDOOR_REACH / 1000:g} m. Lengths are millimetres",
}


def _is_outside(world: World, pose: Pose) -> bool:
    if world.is_outdoor:
        return False
    left, bottom, right, top = room_bounds(world)
    return not (left < pose.x < right and bottom < pose.y < top)


def _behind_wall(walls: Array, lens: Array, top: Array, radius: float) -> bool:
    """Whether walls cut the lines of sight to the middle and both sides of an object's top."""
    toward = (top - lens)[:2]
    side = np.array([-toward[1], toward[0]]) * radius / max(1, math.hypot(*toward))
    x, y = (toward + np.array([[-1], [0], [1]]) * side).T[..., None]
    (start_x, start_y), (run_x, run_y) = (
        (walls[:, :2] - lens[:2]).T,
        (walls[:, 2:4] - walls[:, :2]).T,
    )
    with np.errstate(all="ignore"):
        along_sight = (start_x * run_y - start_y * run_x) / (x * run_y - y * run_x)
        along_wall = (start_x * y - start_y * x) / (x * run_y - y * run_x)
        is_over = lens[2] + along_sight * (top[2] - lens[2]) >= walls[:, 5]
    is_between = (along_sight > 0) & (along_sight < 1 - radius / max(1, math.hypot(*toward)))
    return bool((is_between & (abs(along_wall - 0.5) <= 0.5) & ~is_over).any(axis=1).all())


def _looks(scene: Scene, prop: Prop, poses: Iterator[tuple[Pose, Pose]]) -> Iterator[int]:
    camera, layout, (width, height) = scene.camera, scene.world.layout, extent(prop)
    radius = width * (0.5 if prop.cutout else 0.71 if prop.is_asset else 1)
    border, length = border_rays(camera), math.hypot(2 * radius, height)
    (left, top), (right, bottom) = border.min(axis=0), border.max(axis=0)
    planes = np.array([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom), (0, 0, 1)])
    walls = np.array(layout.walls) if layout and layout.walls else None
    for robot, pose in poses:
        lens, turn = camera_axes(camera, robot)
        centre = turn @ (np.array([pose.x, pose.y, height / 2]) - lens)
        pixels = length * camera.focal_length / max(centre[2] - length / 2, 1)
        x, y, z = (planes @ turn).T
        inside = planes @ centre + radius * np.hypot(x, y) + height / 2 * np.abs(z)
        if _is_outside(scene.world, pose):
            yield _OUT_OF_ROOM
        elif inside.min() < 0 or inside[-1] < _NEAREST:
            yield _OUT_OF_FRAME
        elif pixels < smallest_pixels(prop):
            yield _BEYOND_SKYLINE if centre[2] > OUTDOOR_REACH else _TOO_SMALL
        elif walls is not None and _behind_wall(walls, lens, np.array([*pose[:2], height]), radius):
            yield _BEHIND_WALL
        else:
            yield _SEEN


def _poses(episode: Episode, drive: Drive) -> Iterator[tuple[Pose, Pose]]:
    frames = episode.frames if episode.camera.seconds or drive.seconds else 1
    for frame in range(frames):
        yield (
            episode.camera.at(frame * episode.interval_s)[0],
            drive.at(frame * episode.interval_s)[0],
        )


def _best_look(copies: Sequence[tuple[Episode, Prop, Drive]]) -> int:
    looks = (
        look
        for episode, prop, drive in copies
        for look in _looks(episode.scene, prop, _poses(episode, drive))
    )
    best = _BEYOND_SKYLINE
    for count, look in enumerate(looks):
        if look == _SEEN or count == _MOST_LOOKS:
            return _SEEN
        best = min(best, look)
    return best


def unseen_objects(episodes: Sequence[Episode], places: Sequence[str]) -> list[str]:
    """Notes on the labelled objects, whose entries are at `places`.

    Where there is no other object to find, it raises: a detector that saw nothing would pass.
    """
    entries, has_others = defaultdict(list), False
    for episode in episodes:
        props, first = episode.scene.props, len(episode.movers) - len(episode.entries)
        has_others = has_others or any(prop.is_labelled for prop in props[:first])
        for entry, prop, drive in zip(
            episode.entries, props[first:], episode.movers[first:], strict=True
        ):
            if prop.is_labelled:
                entries[entry].append((episode, prop, drive))
    unseen, partly = [], []
    for entry, copies in sorted(entries.items()):
        kinds = {prop.kind for _, prop, _ in copies}
        subject = f"{places[entry]}: this {kinds.pop() if len(kinds) == 1 else 'object'}"
        outside = sum(
            _is_outside(one.scene.world, prop.pose) and not drive.seconds
            for one, prop, drive in copies
        )
        if (look := _best_look(copies)) != _SEEN:
            unseen.append(f"{subject} {_REASONS[look]}.")
        elif outside:
            partly.append(f"{subject}, {outside} times in {len(copies)}, {_REASONS[_OUT_OF_ROOM]}.")
    if unseen and len(unseen) == len(entries) and not has_others:
        raise InputError(f"{unseen[0]} As it is, no frame has an object to find.")
    return unseen + partly
