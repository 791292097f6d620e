"""The scenario and suite files. Lengths are millimetres, angles degrees and times seconds."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.core.class_names import class_key
from harness.core.errors import unknown_name
from harness.sources.scenarios.calibration import CALIBRATION_SUFFIXES
from harness.sources.scenarios.values import (
    NotNegative,
    Number,
    Positive,
    Span,
    Strict,
    as_list,
    numbers,
)
from sim_bridge.eyesim.files.sims import SCENE_READERS
from sim_bridge.scene import GROUNDS, KINDS, LABBOT, OUTDOOR, POLE_HEIGHT, ROBOTS, S4, SIGNS, Camera

MOST_OBJECTS = 200
WEATHER_SCALES = 2, 200  # the least and the most, outdoors
TRACKS = ("carolo", "plain", "lab", OUTDOOR)
CAMERAS = {"s4": S4, "labbot": LABBOT}
# The vertical fields of view are those in Raspberry Pi's documentation, for the whole sensor.
PRESETS = {
    "pi-v1": Camera(640, 480, 41.41),
    "pi-v2": Camera(640, 480, 48.8),
    "pi-v3": Camera(640, 360, 41.0),
    "pi-v3-wide": Camera(640, 360, 67.0),
}
MESH_SUFFIXES = (".obj", ".glb", ".gltf", ".stl", ".ply")
_MOST_ASSETS = 100
_STEEPEST_PITCH = 90
_KINDS = {kind: (kind,) for kind in KINDS} | {
    "any_sign": SIGNS,
    "any_eyebot": ROBOTS,
    "nothing": ("nothing",),
}


class _KindAmong(NamedTuple):
    """An object's kind as it was typed, with the assets that it may name."""

    name: object
    assets: tuple[str, ...]


def _kind_choices(entry: object) -> tuple[str, ...]:
    name, assets = entry if isinstance(entry, _KindAmong) else (entry, ())
    for known, choices in (*((asset, (asset,)) for asset in assets), *_KINDS.items()):
        if class_key(known) == class_key(str(name)):
            return choices
    problem = unknown_name("kind", str(name), dict.fromkeys([*assets, *_KINDS]))
    raise ValueError(f"{problem} Or define a class of your own under `assets`")


def _one_kind(choices: tuple[str, ...]) -> tuple[str, ...]:
    if len(choices) > 1 or choices[0] not in KINDS:
        raise ValueError(f"give one kind, from: {', '.join(KINDS)}")
    return choices


def _name_or_file(
    what: str, names: Collection[str], *suffixes: str, maker: str = "an EyeSim"
) -> AfterValidator:
    def check(argument: str) -> str:
        if argument in names or Path(argument).suffix.lower() in map(str.lower, suffixes):
            return argument
        known = f"{unknown_name(what, argument, names)} Or give" if names else "give"
        raise ValueError(f"{known} the path of {maker} {' or '.join(suffixes)} file")

    return AfterValidator(check)


def _condition(entry: object) -> str:
    if isinstance(entry, dict):  # `- fog: 3` is how people type it
        entry = ",".join(
            f"{name}:{level}" for name, levels in entry.items() for level in as_list(levels)
        )
    return str(entry)


def _resolution(value: object) -> object:
    text = " ".join(map(str, as_list(value)))
    if found := re.fullmatch(r"\s*(\d{1,6})\s*[xX×*, ]\s*(\d{1,6})\s*", text):
        return found.groups()
    raise ValueError(f"expected a width and a height such as 640x480, not {value!r:.60}")


def _ground(name: str) -> str:
    if name not in GROUNDS:
        raise ValueError(unknown_name("ground", name, GROUNDS))
    return name


def _axis(value: object) -> str:
    return str(value).lower().removeprefix("+")


def _class_names(assets: dict[str, Any]) -> dict[str, Any]:
    known: dict[str, str] = {}
    for name in assets:
        if class_key(name) in ("", "*", "nothing"):
            raise ValueError(f"'{name}' cannot name a class. Choose another name")
        if known.setdefault(class_key(name), name) != name:
            raise ValueError(f"'{known[class_key(name)]}' and '{name}' are one class. Keep one")
    return assets


def _pitch(span: Span) -> Span:
    if max(-span.low, span.high) > _STEEPEST_PITCH:
        raise ValueError(f"must be from -{_STEEPEST_PITCH} to {_STEEPEST_PITCH}")
    return span


def _not_empty(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    if not entries:
        raise ValueError("the list is empty. Give at least one entry")
    return entries


Kind = Annotated[tuple[str, ...], BeforeValidator(_kind_choices)]
Conditions = Annotated[
    tuple[Annotated[str, BeforeValidator(_condition)], ...],
    BeforeValidator(as_list),
    AfterValidator(_not_empty),
]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list), AfterValidator(_not_empty)]
Point = Annotated[tuple[Number, ...], numbers(2, example="[x, y]")]
Count = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0, le=1000)]
Seed = Annotated[int, Field(ge=0)]


class Curve(Strict):
    distance: Number
    angle: Number


class Step(Strict):
    straight: Number | None = None
    turn: Number | None = None
    curve: Curve | None = None
    waypoints: Annotated[tuple[Point, ...], AfterValidator(_not_empty)] | None = None
    wait: NotNegative | None = None

    @model_validator(mode="after")
    def _one_move(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(
                "a step is one of straight, turn, curve, waypoints or wait. Start each with '- '"
            )
        return self


class Mover(Strict):
    drive: Annotated[tuple[Step, ...], BeforeValidator(as_list)] = ()
    speed: Positive = Span(250, 250)
    turn_rate: Positive = Span(60, 60)


class CameraScript(Mover):
    start: Annotated[tuple[Number, ...], numbers(3, example="[x, y, heading]")] = ()
    robot: Annotated[str, _name_or_file("robot", CAMERAS, ".robi")] | None = None
    fov: Annotated[float, Field(ge=10, le=150)] = S4.vertical_fov
    sensor: Literal["ideal", "webcam"] = "ideal"
    model: (
        Annotated[
            str, _name_or_file("camera", PRESETS, *CALIBRATION_SUFFIXES, maker="a calibration's")
        ]
        | None
    ) = None
    resolution: Annotated[tuple[int, int], BeforeValidator(_resolution)] | None = None
    height: Positive | None = None
    pitch: Annotated[Number, AfterValidator(_pitch)] | None = None
    distortion: Annotated[
        tuple[Annotated[float, Field(ge=-1000, le=1000)], ...],
        Field(max_length=8),
        BeforeValidator(as_list),
    ] = ()

    @model_validator(mode="after")
    def _said_once(self) -> Self:
        for key in ("fov",) if self.model in PRESETS else ("fov", "distortion"):
            if self.model and key in self.model_fields_set:
                raise ValueError(f"{self.model} sets the `{key}` already. Keep one of the two")
        return self


class AssetScript(Strict):
    mesh: Annotated[str, _name_or_file("mesh", (), *MESH_SUFFIXES, maker="a")] | None = None
    photos: Annotated[str, Field(min_length=1)] | None = None
    drawn: Literal["person", "car", "stop_sign"] | None = None
    size: Positive | None = None
    height: Positive | None = None
    label: Annotated[str, BeforeValidator(str)] | None = None
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], BeforeValidator(_axis)] | None = None
    turn: Annotated[float, Field(ge=-360, le=360)] = 0

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if sum(one is not None for one in (self.mesh, self.photos, self.drawn)) != 1:
            raise ValueError("an asset needs one of `mesh`, `photos` or `drawn`")
        if (self.size is None) == (self.height is None):
            raise ValueError("give either its `size` (the longest side) or its `height`, in mm")
        for key, needed in (("up", "mesh"), ("turn", "mesh"), ("label", "photos")):
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"`{key}` goes only with `{needed}`")
        return self


class ObjectScript(Mover):
    kind: Annotated[tuple[Kind, ...], BeforeValidator(as_list), AfterValidator(_not_empty)]
    at: Annotated[tuple[Number, ...], numbers(2, 3, example="[x, y] or [x, y, heading]")]
    count: Annotated[int, Field(ge=1, le=MOST_OBJECTS)] = 1
    size: Positive | None = None
    pole_height: NotNegative = Span(POLE_HEIGHT, POLE_HEIGHT)
    model: Annotated[str, _name_or_file("model", (), ".esObj")] | None = None


class Scenario(Strict):
    version: Literal[1] = 1
    name: str | None = None
    description: str = ""
    world: Annotated[str, _name_or_file("world", TRACKS, *SCENE_READERS)] = "carolo"
    ground: Annotated[str, AfterValidator(_ground)] = GROUNDS[0]
    weather_scale: Annotated[float, Field(ge=WEATHER_SCALES[0], le=WEATHER_SCALES[1])] | None = None
    backdrops: Annotated[str, Field(min_length=1)] | None = None
    assets: Annotated[
        dict[str, AssetScript], Field(max_length=_MOST_ASSETS), AfterValidator(_class_names)
    ] = Field(default_factory=dict)
    kinds: dict[str, Annotated[Kind, AfterValidator(_one_kind)]] = Field(default_factory=dict)
    objects: tuple[ObjectScript, ...] = ()
    camera: CameraScript = CameraScript()
    episodes: Count = 1
    seed: Seed = 0
    fps: Rate = 5
    frames: Count | None = None
    conditions: Conditions = ("clean",)
    pinned: bool = False  # it reproduces something, so no suite may change it

    @model_validator(mode="before")
    @classmethod
    def _with_own_kinds(cls, content: Any) -> Any:
        """Tells each object's `kind` of the assets. `backdrops` alone means the outdoor world."""
        if not isinstance(content, dict):
            return content
        content = ({"world": OUTDOOR} if content.get("backdrops") else {}) | content
        assets, objects = content.get("assets"), content.get("objects")
        if isinstance(assets, dict):
            content["assets"] = {str(name): asset for name, asset in assets.items()}
            if isinstance(objects, list | tuple):
                names = tuple(content["assets"])
                content["objects"] = [
                    one | {"kind": [_KindAmong(kind, names) for kind in as_list(one["kind"])]}
                    if isinstance(one, dict) and "kind" in one
                    else one
                    for one in objects
                ]
        return content

    @model_validator(mode="after")
    def _outdoors_only(self) -> Self:
        for key in {"ground", "backdrops", "weather_scale"} & self.model_fields_set:
            if self.world != OUTDOOR and getattr(self, key):
                raise ValueError(f"`{key}` goes only with `world: outdoor`")
        return self

    @model_validator(mode="after")
    def _not_too_many(self) -> Self:
        if sum(script.count for script in self.objects) > MOST_OBJECTS:
            raise ValueError(f"more than the limit of {MOST_OBJECTS} objects")
        return self


class Suite(Strict):
    """What it sets replaces each scenario's own setting, unless the scenario is pinned."""

    version: Literal[1] = 1
    description: str = ""
    scenarios: Names
    networks: Names = ()
    episodes: Count | None = None
    seed: Seed | None = None
    fps: Rate | None = None
    frames: Count | None = None
    conditions: Conditions | None = None

    def applied_to(self, scenario: Scenario) -> Scenario:
        if scenario.pinned:
            return scenario
        names = ("episodes", "seed", "fps", "frames", "conditions")
        chosen = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return scenario.model_copy(update=({"frames": None} if self.fps else {}) | chosen)
