"""What a simulator is asked to show.

The origin is the floor's lower-left corner, with x to the right, y up the page and z the height.
A heading is anticlockwise from +x, and is the way an object's front points.
"""

import hashlib
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sim_bridge.shapes.mesh import Mesh

SIGNS = ("stop", "give_way", "pedestrian", "zone_30", "zone_30_end", "parking")
ROBOTS = ("eyebot_green", "eyebot_blue")
CLASSES = (*SIGNS, *ROBOTS, "ball", "can")
# These block the view and tempt a detector, but are never truth.
DISTRACTORS = ("lookalike", "crate")
KINDS = (*CLASSES, *DISTRACTORS)

SIGN_SIZE = 80.0
POLE_HEIGHT = 70.0


def fingerprint(*parts: Any) -> str:
    """Of text, None, pictures, and numbers in any regular nesting. 200 and 200.0 are the same."""
    import numpy as np  # here, since `--help` imports the scene's names

    state = hashlib.sha256()
    for part in parts:
        if part is None or isinstance(part, str):
            state.update(repr(part).encode())
            continue
        array = np.asarray(part)
        exact = array if array.dtype == np.uint8 else array.astype("<f8").round(3) + 0.0
        state.update(repr(array.shape).encode() + exact.tobytes())
    return state.hexdigest()[:24]


class Pose(NamedTuple):
    x: float
    y: float
    heading: float


def shortest_turn(degrees: float) -> float:
    """The same angle, from -180 to 180."""
    return (degrees + 180) % 360 - 180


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


S4, LABBOT = Camera(), Camera(forward=72.7, up=105)


@dataclass(frozen=True)
class Shape:
    """Meshes from a file, drawn in place of a kind's own."""

    meshes: tuple["Mesh", ...] = field(repr=False, compare=False)
    keyword: str = ""  # its name in a .sim file, if EyeSim has it built in
    content: str = field(init=False)  # stands for the meshes in `==` and `repr`

    def __post_init__(self) -> None:
        parts = (part for mesh in self.meshes for part in vars(mesh).values())
        object.__setattr__(self, "content", fingerprint(*parts))


@dataclass(frozen=True)
class Prop:
    """One object. `size` is a plate's width, a ball's diameter or a crate's edge."""

    kind: str
    pose: Pose
    size: float | None = None
    pole_height: float = POLE_HEIGHT
    style: int = 0
    shape: Shape | None = None


class Wall(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float
    thickness: float = 10
    top: float = 200
    red: float = 225
    green: float = 225
    blue: float = 220


@dataclass(frozen=True)
class Layout:
    """A floor and walls from a file, in place of the track and its room."""

    floor: tuple[float, float]
    walls: tuple[Wall, ...] = field(repr=False, compare=False)
    texture: "NDArray[Any] | None" = field(default=None, repr=False, compare=False)
    content: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", fingerprint(self.floor, self.walls, self.texture))


@dataclass(frozen=True)
class World:
    """The floor and the room round it. `style` seeds the room's contents and its light."""

    track: str = "carolo"
    style: int = 0
    layout: Layout | None = None


@dataclass(frozen=True)
class Scene:
    world: World
    props: tuple[Prop, ...]
    camera: Camera = Camera()
