"""What a simulator is asked to show.

The origin is the floor's lower-left corner, with x to the right, y up the page and z the height.
A heading is anticlockwise from +x, and is the way an object's front points.
"""

import hashlib
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from sim_bridge.errors import SimulatorError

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
OUTDOOR = "outdoor"
GROUNDS = ("road", "path", "grass")
OUTDOOR_REACH = 200_000.0  # where the skyline stands
ASSET_SIZE = 1000.0  # an asset's own size, which `Prop.size` scales
EXTRA = {"extra": True}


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


def stated_fields(record: Any) -> dict[str, Any]:
    """A dataclass's fields, less the extras that are at their defaults.

    So a scene that uses no extra has the same fingerprint and message whatever extras exist.
    """
    stated = {}
    for one in fields(record):
        value = getattr(record, one.name)
        is_default = one.metadata == EXTRA and (
            value is None if one.default is None else value == one.default
        )
        if one.init and not is_default:
            stated[one.name] = value
    return stated


class _WithExtras:
    def __repr__(self) -> str:
        stated = ", ".join(f"{name}={value!r}" for name, value in stated_fields(self).items())
        return f"{type(self).__name__}({stated})"


class Pose(NamedTuple):
    x: float
    y: float
    heading: float


def shortest_turn(degrees: float) -> float:
    """The same angle, from -180 to 180."""
    return (degrees + 180) % 360 - 180


@dataclass(frozen=True)
class Lens:
    """How a camera differs from an ideal pinhole, in OpenCV's terms."""

    # k1, k2, p1, p2, k3, k4, k5, k6, or a fisheye's k1 to k4. Those left out are 0.
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    centre: tuple[float, float] = (0.5, 0.5)  # the principal point, as shares of the picture
    aspect: float = 1.0  # fx / fy
    name: str = ""  # of a real camera's lens, which EyeSim's cannot stand for


@dataclass(frozen=True, repr=False)
class Camera(_WithExtras):
    """A camera, placed from the robot's origin. The defaults are an S4 EyeBot's."""

    width: int = 320
    height: int = 240
    vertical_fov: float = 60.0
    forward: float = 82.7
    up: float = 60.0
    pitch: float = field(default=0.0, metadata=EXTRA)  # negative looks down
    lens: Lens = field(default=Lens(), metadata=EXTRA)

    @property
    def focal_length(self) -> float:
        """In pixels, down the picture."""
        return self.height / 2 / math.tan(math.radians(self.vertical_fov / 2))


RESOLUTION_LIMITS = "a side has 16 to 4096 pixels, and the whole at most 4096×2304"


def is_drawable_size(width: float, height: float) -> bool:
    return min(width, height) >= 16 and max(width, height) <= 4096 and width * height <= 4096 * 2304


S4, LABBOT = Camera(), Camera(forward=72.7, up=105)


@dataclass(frozen=True)
class Shape:
    """Meshes from a file, drawn in place of a kind's own."""

    meshes: tuple["Mesh", ...] = field(repr=False, compare=False)
    keyword: str = ""  # its name in a .sim file, if EyeSim has it built in
    content: str = field(init=False)  # stands for the meshes in `==` and `repr`

    def __post_init__(self) -> None:
        parts = (part for mesh in self.meshes for part in stated_fields(mesh).values())
        object.__setattr__(self, "content", fingerprint(*parts))

    @cached_property
    def sides(self) -> tuple[float, ...]:
        """Its length, width and height."""
        import numpy as np

        return tuple(np.ptp(np.vstack([mesh.vertices for mesh in self.meshes]), axis=0).tolist())


@dataclass(frozen=True)
class Picture:
    """A cut-out, as RGBA with straight alpha and no margin; or a backdrop, as RGB."""

    pixels: "NDArray[Any]" = field(repr=False, compare=False)
    content: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", fingerprint(self.pixels))


@dataclass(frozen=True, repr=False)
class Prop(_WithExtras):
    """One object. `size` is a plate's width, a ball's diameter or a crate's edge.

    An asset is of the user's own class, whatever its `kind` is called. It is either a `shape` at
    `ASSET_SIZE`, which is drawn at `size`, or a `cutout` whose height is `size`.
    """

    kind: str
    pose: Pose
    size: float | None = None
    pole_height: float = POLE_HEIGHT
    style: int = 0
    shape: Shape | None = None
    is_asset: bool = field(default=False, metadata=EXTRA)
    cutout: Picture | None = field(default=None, metadata=EXTRA)

    @property
    def is_labelled(self) -> bool:
        return self.is_asset or self.kind in CLASSES

    @property
    def is_sign(self) -> bool:
        return self.kind in SIGNS and not self.is_asset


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


@dataclass(frozen=True, repr=False)
class World(_WithExtras):
    """The floor and the room round it, or open ground. `style` seeds its contents and its light."""

    track: str = "carolo"
    style: int = 0
    layout: Layout | None = None
    ground: str = field(default=GROUNDS[0], metadata=EXTRA)  # outdoors
    backdrop: Picture | None = field(default=None, metadata=EXTRA)  # in place of ground and sky

    @property
    def is_outdoor(self) -> bool:
        return self.track == OUTDOOR


@dataclass(frozen=True)
class Scene:
    world: World
    props: tuple[Prop, ...]
    camera: Camera = Camera()


# What a simulator can show only if it says so, and how a message names each.
FEATURES = {
    "outdoor": "`world: outdoor`",
    "backdrops": "`backdrops`",
    "meshes": "`assets` from meshes",
    "tints": "meshes that are coloured by vertex",
    "cutouts": "`assets` from pictures",
    "pitch": "`camera.pitch`",
    "lens": "`camera.model` or `camera.distortion`",
}


def features_of(scene: Scene) -> set[str]:
    used = {
        "outdoor": scene.world.is_outdoor,
        "backdrops": scene.world.backdrop,
        "meshes": any(prop.is_asset and prop.shape for prop in scene.props),
        "tints": any(
            mesh.tints is not None for one in scene.props if one.shape for mesh in one.shape.meshes
        ),
        "cutouts": any(prop.cutout for prop in scene.props),
        "pitch": scene.camera.pitch,
        "lens": scene.camera.lens != Lens(),
    }
    return {name for name, is_used in used.items() if is_used}


def refuse_lacking(scenes: Iterable[Scene], features: Collection[str], simulator: str) -> None:
    used = {name for scene in scenes for name in features_of(scene)}
    if lacking := [text for name, text in FEATURES.items() if name in used - set(features)]:
        raise SimulatorError(
            f"{simulator} cannot show {', or '.join(lacking)}. "
            "Use the built-in simulator, or take that out of the scenario."
        )
