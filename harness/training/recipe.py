"""What to train. Free of torch, so that a mistake is reported before torch loads."""

from dataclasses import dataclass

from harness.errors import InputError, unknown_name
from sim_bridge.scene import ROBOTS, SIGNS

FAMILIES = {"signs": SIGNS, "eyebots": ROBOTS}


@dataclass(frozen=True)
class Recipe:
    family: str = "signs"
    width: float = 1.0
    steps: int = 8000
    frames: int = 6000  # simulated frames and backgrounds that crops are cut from
    seed: int = 0

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise InputError(unknown_name("family", self.family, FAMILIES))
        if not 0.05 <= self.width <= 2:
            raise InputError(f"--width {self.width}: give a width multiplier from 0.05 to 2.")
        if self.steps < 1 or self.frames < 1:
            raise InputError("--steps and --frames must be 1 or more.")

    @property
    def name(self) -> str:
        return f"{self.family}-{float(self.width)}"

    @property
    def classes(self) -> tuple[str, ...]:
        return FAMILIES[self.family]

    @property
    def command(self) -> str:
        return (
            f"eyechart train {self.family} --width {self.width} --steps {self.steps} "
            f"--frames {self.frames} --seed {self.seed}"
        )
