"""What to train, step by step. Free of torch, so that a mistake is reported before it loads."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, NamedTuple

from harness.core.errors import InputError, unknown_name
from sim_bridge.scene import ROBOTS, SIGNS

if TYPE_CHECKING:
    from harness.inference.anchors import Levels

FAMILIES = {"signs": SIGNS, "eyebots": ROBOTS, "objects": ("ball", "can", "eyebot")}
RCNN_DEPTHS = {"faster-rcnn-18": 18, "faster-rcnn-50": 50}
RCNN_STEPS = 600  # in the study, where four are trained
ARCHITECTURES = ("ssd", "ssdlite", *RCNN_DEPTHS)
FROM_SCRATCH = ("identity", "random")
CAMERA = (320, 240)
LEVELS = ((16, (18.0, 44.0)), (32, (110.0,)))  # strides, and their anchors' sides in that camera
_SIDES = range(96, 1281)
_ALWAYS_SPELT_OUT = ("width", "steps", "frames", "seed")
_WARM_UP_STEPS = 150


def _spelt(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


@dataclass(frozen=True)
class Recipe:
    """A family gives simulated classes, `data` gives photos, and both together are mixed."""

    family: str | None = None
    width: float | Sequence[float] = 1.0  # several are trained together, on the same batches
    steps: int = 5000
    frames: int = 6000  # simulated frames and backgrounds that crops are cut from
    seed: int = 0
    architecture: str = "ssd"
    resolution: str = "320x240"
    data: str | None = None
    images: str | None = None
    start: str = "identity"  # one of FROM_SCRATCH, a checkpoint, or timm/NAME for a backbone
    conditions: str | None = None  # by default, those that `data` lists
    classes: str | None = None
    validation: float = 0.1  # the share of the frames that is held out

    def __post_init__(self) -> None:
        widths = self.widths
        object.__setattr__(self, "width", widths[0] if len(widths) == 1 else widths)
        for name in ("conditions", "classes"):
            if isinstance(names := getattr(self, name), list | tuple):
                object.__setattr__(self, name, ",".join(names))
        if self.family is None and self.data is None:
            object.__setattr__(self, "family", "signs")
        if self.family is not None and self.family not in FAMILIES:
            raise InputError(
                unknown_name("family", self.family, FAMILIES) + " For your own photos, use --data."
            )
        if self.architecture not in ARCHITECTURES:
            raise InputError(unknown_name("architecture", self.architecture, ARCHITECTURES))
        if self.architecture in RCNN_DEPTHS and (self.family or self.width != Recipe.width):
            raise InputError(
                f"--architecture {self.architecture} takes no family and no --width. Give --data: "
                "a labelled data set, a scenario or a suite."
            )
        if not widths or not all(0.05 <= width <= 2 for width in widths):
            raise InputError(
                f"--width {_spelt(self.width)}: give width multipliers from 0.05 to 2, such as "
                "0.5 or 1.0,0.5."
            )
        if not 0 <= self.validation < 1:
            raise InputError("--validation: give a share from 0 to under 1, such as 0.2.")
        if self.steps < 1 or self.frames < 1:
            raise InputError("--steps and --frames must be 1 or more.")
        if not all(side in _SIDES for side in self.size):
            raise InputError(
                f"--resolution {self.resolution}: give WIDTHxHEIGHT, such as 160x120, each from 96 "
                "to 1280."
            )

    @property
    def widths(self) -> tuple[float, ...]:
        given = self.width if isinstance(self.width, Sequence) else [self.width]
        return tuple(dict.fromkeys(map(float, given)))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height. One number means the camera's 4:3."""
        match = re.fullmatch(r"(\d+)(?:\s*[xX×]\s*(\d+))?", str(self.resolution).strip())
        return (int(match[1]), int(match[2] or int(match[1]) * 3 // 4)) if match else (0, 0)

    @property
    def levels(self) -> "Levels":
        """Anchors keep their share of the picture at any resolution."""
        zoom = math.sqrt(math.prod(self.size) / math.prod(CAMERA))
        return tuple((stride, tuple(side * zoom for side in sides)) for stride, sides in LEVELS)

    @property
    def name(self) -> str:
        architecture = [] if self.architecture == Recipe.architecture else [self.architecture]
        resolution = [] if self.size == CAMERA else ["{}x{}".format(*self.size)]
        width = [] if self.architecture in RCNN_DEPTHS else [_spelt(self.width)]
        return "-".join([self.family or "custom", *architecture, *resolution, *width])

    @property
    def command(self) -> str:
        words = ["eyechart", "train", *filter(None, [self.family])]
        for field in fields(self)[1:]:
            if field.name in _ALWAYS_SPELT_OUT or getattr(self, field.name) != field.default:
                words += [f"--{field.name}", _spelt(getattr(self, field.name))]
        return shlex.join(words)


class TrainingStep(NamedTuple):
    learning_rate: float
    side: int
    crops: int
    decoys: int = 0  # further crops, with nothing in them to find
    background_weight: float = 1.0
    crowded: int = 0  # further crops, of signs that hide each other


def total_steps(recipe: Recipe) -> int:
    return recipe.steps + recipe.steps // 4 * (2 if recipe.family == "signs" else 1)


def _cosine(peak: float, step: int, steps: int) -> float:
    return peak * min(1, (step + 1) / _WARM_UP_STEPS) * (1 + math.cos(math.pi * step / steps)) / 2


def plan_step(step: int, steps: int) -> TrainingStep:
    """Small crops come first, since they learn fast. Large ones follow, where fewer cells touch the
    border, so that the network behaves the same on a whole frame. A further quarter of `steps` adds
    pictures with no object in them, and for signs one more adds signs that hide each other.
    """
    if step < steps:
        rate = _cosine(4e-3, step, steps)
        return TrainingStep(rate, 128, 24) if step < 0.8 * steps else TrainingStep(rate, 224, 8)
    with_crowds, done = divmod(step - steps, steps // 4)
    if with_crowds:
        return TrainingStep(_cosine(1.5e-3, done, steps // 4), 224, 3, 2, 3.0, crowded=4)
    return TrainingStep(_cosine(1e-3, done, steps // 4), 224, 6, 3, 3.0)
