"""The scenes and the mixtures of conditions among which silent failures are sought."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import Variant, combined
from harness.core.boxes import Array
from harness.limit_search.crossings import TENTHS
from sim_bridge.scene import S4, SIGNS

# Out to here every class is large enough to be a target.
_NEAREST_MM, _FARTHEST_MM, _BIN_MM = 300, 1299, 250
_WIDEST_SIGN_ANGLE, _WIDEST_BEARING = 55, 20
_CAMERA = (1500, 1650)
MOST_CONDITIONS = 3
# Much past this the object is gone from the picture, and no alert could tell it from an empty road.
DEFAULT_HARSHEST = 3.0

# Each condition with its severity in tenths.
Mixture = frozenset[tuple[str, int]]


class Viewpoint(NamedTuple):
    """One object in a room of its own. The name seeds the room."""

    name: str
    kind: str
    distance_mm: int
    angle: int  # by which the object is turned away
    bearing: int  # by which the camera is

    def scenario(self) -> dict[str, Any]:
        x, y = _CAMERA
        at = [x + round(S4.forward) + self.distance_mm, y, 180 + self.angle]
        return {
            "name": self.name,
            "pinned": True,
            "frames": 1,
            "objects": [{"kind": self.kind, "at": at}],
            "camera": {"start": [x, y, self.bearing]},
        }


class Trial(NamedTuple):
    view: Viewpoint
    mixture: Mixture

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.mixture)

    @property
    def cell(self) -> tuple[str, int, frozenset[str]]:
        """Two failures are distinct if they differ in class, distance bin or set of conditions."""
        return self.view.kind, (self.view.distance_mm - _NEAREST_MM) // _BIN_MM, self.names

    @property
    def harshness(self) -> float:
        return sum(tenth for _, tenth in self.mixture) / 10

    @property
    def variant(self) -> Variant:
        return combined(Variant(CONDITIONS[name], tenth / 10) for name, tenth in self.mixture)


def _widest_angle(kind: str) -> int:
    return _WIDEST_SIGN_ANGLE if kind in SIGNS else 180


def position(view: Viewpoint) -> tuple[float, float, float]:
    """Its distance, angle and bearing, each from 0 to 1."""
    return (
        (view.distance_mm - _NEAREST_MM) / (_FARTHEST_MM - _NEAREST_MM),
        (view.angle / _widest_angle(view.kind) + 1) / 2,
        (view.bearing / _WIDEST_BEARING + 1) / 2,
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
    kinds: Sequence[str]
    conditions: Sequence[str]
    harshest: float = DEFAULT_HARSHEST

    @property
    def _tenths(self) -> range:
        return range(TENTHS[0], round(10 * self.harshest) + 1)

    def view(self, number: int, point: Array) -> Viewpoint:
        """`point` is in the unit cube: the class, then as `position` gives them."""
        which, distance, angle, bearing = np.clip(point, 0, 1 - 1e-9).tolist()
        kind = self.kinds[int(which * len(self.kinds))]
        return Viewpoint(
            f"{self.prefix}-{kind}-{number}",
            kind,
            round(_NEAREST_MM + distance * (_FARTHEST_MM - _NEAREST_MM)),
            round((2 * angle - 1) * _widest_angle(kind)),
            round((2 * bearing - 1) * _WIDEST_BEARING),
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
