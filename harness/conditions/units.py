"""From a condition's quantity to the user's own metres and pixels."""

from collections.abc import Callable
from typing import NamedTuple

from harness.core.frames import Frame
from harness.core.optics import scale_of

# A photo has no metres. Where it needs them, it is taken for a view of a world this much larger
# than the indoor track, which puts its backdrop 28 m away.
_PHOTO_SCALE = 40


def world_scale(frame: Frame) -> float:
    """Of the frame's depth. A frame without any is given a depth of the track's size."""
    return 1 if frame.depth is None else frame.world_scale


class Setting(NamedTuple):
    """What a quantity depends on, of the frames that it is applied to."""

    has_depth: bool = True
    world_scale: float = 1  # against the indoor track
    picture_scale: float = 1  # against 320×240

    @classmethod
    def of(cls, frame: Frame) -> "Setting":
        return cls(frame.depth is not None, world_scale(frame), scale_of(frame.image))

    def metres(self) -> float:
        return self.world_scale if self.has_depth else _PHOTO_SCALE

    def pixels(self) -> float:
        return self.picture_scale

    def percent(self) -> float:
        return 100

    def unscaled(self) -> float:
        return 1


TRACK = Setting()


class Unit(NamedTuple):
    spellings: tuple[str, ...]  # the first is the one shown
    least: float
    most: float
    scale: Callable[[Setting], float] = Setting.unscaled  # how many of it make a quantity of 1
