"""EyeSim's angles differ between setting and reading, and between versions."""

from collections.abc import Sequence
from typing import NamedTuple

from sim_bridge.errors import SimulatorError
from sim_bridge.scene import shortest_turn

_SLACK = 2.5  # how far a simulated drive may veer


class Convention(NamedTuple):
    """heading = sign * phi + offset"""

    sign: int = 1
    offset: int = 0

    def heading(self, phi: float) -> float:
        return (self.sign * phi + self.offset) % 360

    def phi(self, heading: float) -> int:
        return round(self.sign * (heading - self.offset)) % 360

    def __str__(self) -> str:
        return f"{'-' * (self.sign < 0)}phi" + (f" {self.offset:+}°" if self.offset else "")

    @classmethod
    def through(cls, phis: Sequence[float], headings: Sequence[float], what: str) -> "Convention":
        """From two samples a quarter turn apart."""
        by_phi, by_heading = (shortest_turn(last - first) for first, last in (phis, headings))
        if max(abs(abs(turn) - 90) for turn in (by_phi, by_heading)) > 4 * _SLACK:
            raise SimulatorError(
                f"EyeSim's angle of {what} cannot be calibrated: phi changed by {by_phi:.0f}° "
                f"while the heading changed by {by_heading:.0f}°. Load the scene again, unpaused."
            )
        sign = 1 if by_phi * by_heading > 0 else -1
        offset = headings[0] - sign * phis[0]
        square = 90 * round(offset / 90)
        return cls(sign, round(shortest_turn(square if abs(offset - square) < _SLACK else offset)))


class Angles(NamedTuple):
    setting: Convention = Convention()
    reading: Convention = Convention()
