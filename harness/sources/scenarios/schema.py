"""The scenario and suite files. Lengths are millimetres, angles degrees and times seconds."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.core.class_names import class_key
from harness.core.errors import unknown_name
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
from sim_bridge.scene import KINDS, LABBOT, POLE_HEIGHT, ROBOTS, S4, SIGNS

MOST_OBJECTS = 200
TRACKS = ("carolo", "plain", "lab")
CAMERAS = {"s4": S4, "labbot": LABBOT}
_KINDS = {kind: (kind,) for kind in KINDS} | {
    "any_sign": SIGNS,
    "any_eyebot": ROBOTS,
    "nothing": ("nothing",),
}


def _kind_choices(name: str) -> tuple[str, ...]:
    for known, choices in _KINDS.items():
        if class_key(known) == class_key(str(name)):
            return choices
    raise ValueError(unknown_name("kind", str(name), _KINDS))


def _one_kind(choices: tuple[str, ...]) -> tuple[str, ...]:
    if len(choices) > 1 or choices[0] not in KINDS:
        raise ValueError(f"give one kind, from: {', '.join(KINDS)}")
    return choices


def _name_or_file(what: str, names: Collection[str], *suffixes: str) -> AfterValidator:
    def check(argument: str) -> str:
        if argument in names or Path(argument).suffix.lower() in map(str.lower, suffixes):
            return argument
        known = f"{unknown_name(what, argument, names)} Or give" if names else "give"
        raise ValueError(f"{known} the path of an EyeSim {' or '.join(suffixes)} file")

    return AfterValidator(check)


def _condition(entry: object) -> str:
    if isinstance(entry, dict):  # `- fog: 3` is how people type it
        entry = ",".join(
            f"{name}:{level}" for name, levels in entry.items() for level in as_list(levels)
        )
    return str(entry)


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
    kinds: dict[str, Annotated[Kind, AfterValidator(_one_kind)]] = Field(default_factory=dict)
    objects: tuple[ObjectScript, ...] = ()
    camera: CameraScript = CameraScript()
    episodes: Count = 1
    seed: Seed = 0
    fps: Rate = 5
    frames: Count | None = None
    conditions: Conditions = ("clean",)
    pinned: bool = False  # it reproduces something, so no suite may change it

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
