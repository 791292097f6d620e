"""The contract between the harness and any simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from sim_bridge.scene import Pose, Scene


@dataclass(frozen=True)
class Sighting:
    """The truth about one object that is at least partly inside the picture."""

    object_id: int  # its place in `Scene.props`, from 1
    kind: str
    box: tuple[float, float, float, float]  # x1, y1, x2, y2, hidden parts included
    distance: float  # from the lens to the object's centre
    visible_share: float  # what is neither hidden nor outside the picture
    view_angle: float  # 0 from straight in front, 180 from behind


@dataclass(frozen=True)
class Observation:
    image: NDArray[np.uint8]  # RGB, top row first
    depth: NDArray[Any]  # millimetres along the optical axis: uint16, or outdoors float32
    sightings: tuple[Sighting, ...]
    robot: Pose  # where the camera's robot really stood


@runtime_checkable
class Simulator(Protocol):
    """It may have two attributes: `features`, the names of those `scene.FEATURES` that it can
    show, and `needs_scenes`, which is false if `prepare` has no use for them.
    """

    def identity(self) -> str:
        """Names whatever decides the pixels besides the scene: the program and its GL driver."""

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Tells of every scene to come, for a simulator that cannot create objects later."""

    def load(self, scene: Scene) -> None:
        """Makes `scene` the one that `observe` shows."""

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        """Puts the camera's robot and every prop in place, and takes a picture."""

    def close(self) -> None: ...
