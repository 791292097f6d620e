"""What a simulator is asked to show.

The origin is the floor's lower-left corner, with x to the right, y up the page and z the height.
A heading is anticlockwise from +x, and is the way an object's front points.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

SIGNS = ("stop", "give_way", "pedestrian", "zone_30", "zone_30_end", "parking")
ROBOTS = ("eyebot_green", "eyebot_blue")
CLASSES = (*SIGNS, *ROBOTS, "ball", "can")
# These block the view and tempt a detector, but are never truth.
DISTRACTORS = ("lookalike", "crate")
KINDS = (*CLASSES, *DISTRACTORS)

SIGN_SIZE = 80.0
POLE_HEIGHT = 70.0


class Pose(NamedTuple):
    x: float
    y: float
    heading: float


@dataclass(frozen=True)
class Camera:
    """A level pinhole camera, placed from the robot's origin. The defaults are an S4 EyeBot's."""

    width: int = 320
    height: int = 240
    vertical_fov: float = 60.0
    forward: float = 82.7
    up: float = 60.0

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.height / 2 / math.tan(math.radians(self.vertical_fov / 2))


@dataclass(frozen=True)
class Prop:
    """One object. `size` is a plate's width, a ball's diameter or a crate's edge."""

    kind: str
    pose: Pose
    size: float | None = None
    pole_height: float = POLE_HEIGHT
    style: int = 0


@dataclass(frozen=True)
class World:
    """The floor and the room round it. `style` seeds the room's contents and its light."""

    track: str = "carolo"
    style: int = 0


@dataclass(frozen=True)
class Scene:
    world: World
    props: tuple[Prop, ...]
    camera: Camera = Camera()
