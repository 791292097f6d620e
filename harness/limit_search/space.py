"""The scenes and the mixtures of conditions among which silent failures are sought."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import Variant, combined
from harness.core.boxes import Array
from harness.core.files import safe_name
from harness.limit_search.crossings import TENTHS
from harness.limit_search.stages import Content, Stage

_BINS = 4
MOST_CONDITIONS = 3
# Much past this the object is gone from the picture, and no alert could tell it from an empty road.
DEFAULT_HARSHEST = 3.0

# Each condition with its severity in tenths.
Mixture = frozenset[tuple[str, int]]


class Viewpoint(NamedTuple):
    """One object in a room of its own. The name seeds the room."""

    name: str
    stage: Stage
    distance_mm: int
    angle: int  # by which the object is turned away
    bearing: int  # by which the camera is

    @property
    def kind(self) -> str:
        return self.stage.kind

    def scenario(self, folder: Path = Path()) -> Content:
        """For a file in `folder`."""
        scene = self.stage.view(self.distance_mm, self.angle, self.bearing, folder)
        return {"name": self.name, "pinned": True, "frames": 1, **scene}


class Trial(NamedTuple):
    view: Viewpoint
    mixture: Mixture

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.mixture)

    @property
    def cell(self) -> tuple[str, int, frozenset[str]]:
        """Two failures are distinct if they differ in class, distance bin or set of conditions."""
        nearest, farthest = self.view.stage.close_mm
        distance_bin = _BINS * (self.view.distance_mm - nearest) // (farthest + 1 - nearest)
        return self.view.kind, distance_bin, self.names

    @property
    def harshness(self) -> float:
        return sum(tenth for _, tenth in self.mixture) / 10

    @property
    def variant(self) -> Variant:
        return combined(Variant(CONDITIONS[name], tenth / 10) for name, tenth in self.mixture)


def position(view: Viewpoint) -> tuple[float, float, float]:
    """Its distance, angle and bearing, each from 0 to 1."""
    nearest, farthest = view.stage.close_mm
    return (
        (view.distance_mm - nearest) / (farthest - nearest),
        (view.angle / view.stage.widest_angle + 1) / 2,
        (view.bearing / view.stage.widest_bearing + 1) / 2,
    )


def milder(mixture: Mixture) -> list[Mixture]:
    """With one condition left out, or eased."""
    mixtures = []
    for name, tenth in sorted(mixture):
        rest, lower = mixture - {(name, tenth)}, (TENTHS[0], (tenth + TENTHS[0]) // 2, tenth - 4)
        mixtures += [rest, *(rest | {(name, one)} for one in lower if TENTHS[0] <= one < tenth)]
    return mixtures


@dataclass(frozen=True)
class Space:
    prefix: str  # of the views' names
    stages: Sequence[Stage]
    conditions: Sequence[str]
    harshest: float = DEFAULT_HARSHEST

    @property
    def _tenths(self) -> range:
        return range(TENTHS[0], round(10 * self.harshest) + 1)

    def view(self, number: int, point: Array) -> Viewpoint:
        """`point` is in the unit cube: the class, then as `position` gives them."""
        which, distance, angle, bearing = np.clip(point, 0, 1 - 1e-9).tolist()
        stage = self.stages[int(which * len(self.stages))]
        nearest, farthest = stage.close_mm
        return Viewpoint(
            f"{self.prefix}-{safe_name(stage.kind)}-{number}",
            stage,
            round(nearest + distance * (farthest - nearest)),
            round((2 * angle - 1) * stage.widest_angle),
            round((2 * bearing - 1) * stage.widest_bearing),
        )

    def _another(self, mixture: Mixture, rng: np.random.Generator) -> Mixture:
        unused = [name for name in self.conditions if name not in dict(mixture)]
        if not unused or len(mixture) == MOST_CONDITIONS:
            return mixture
        tenth = self._tenths[rng.integers(len(self._tenths))]
        return mixture | {(unused[rng.integers(len(unused))], tenth)}

    def random_mixture(self, rng: np.random.Generator) -> Mixture:
        mixture: Mixture = frozenset()
        for _ in range(rng.integers(MOST_CONDITIONS) + 1):
            mixture = self._another(mixture, rng)
        return mixture

    def mutated(self, mixture: Mixture, rng: np.random.Generator) -> Mixture:
        """Its severities shifted, and perhaps one condition dropped, added or exchanged."""
        parts = sorted(mixture)
        if parts and rng.random() < 0.5:
            del parts[rng.integers(len(parts))]
        shifted = frozenset(
            (name, min(max(tenth + round(rng.normal(0, 4)), TENTHS[0]), self._tenths[-1]))
            for name, tenth in parts
        )
        return self._another(shifted, rng) if rng.random() < 0.6 or not parts else shifted
