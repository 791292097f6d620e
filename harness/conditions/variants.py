"""A variant is a condition at one severity. Users write them as `clean,fog:3,weather:1..5`."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.boxes import Array
from harness.conditions.catalog import CLEAN, CONDITIONS, GROUPS, MILDEST, WORST, Condition
from harness.conditions.chance import Chance
from harness.errors import InputError, unknown_name
from harness.names import class_key
from harness.scenes.frames import Frame

_DEFAULT_SEVERITIES = (1.0, 3.0, 5.0)
_NAMES = {CLEAN: [], "all": list(CONDITIONS)} | GROUPS | {name: [name] for name in CONDITIONS}


@dataclass(frozen=True)
class Variant:
    condition: Condition | None = None
    severity: float = 0.0

    @property
    def name(self) -> str:
        return self.condition.name if self.condition else CLEAN

    @property
    def version(self) -> str:
        return self.condition.version if self.condition else "1"

    def __str__(self) -> str:
        return f"{self.name}:{self.severity:g}" if self.condition else CLEAN

    def apply(self, frame: Frame, seed: int) -> Array:
        if self.condition is None:
            return frame.image
        chance = Chance(seed, frame.info, self.name)
        return self.condition.apply(frame, self.condition.quantity(self.severity), chance)


def _severities(entry: str, text: str) -> list[float]:
    try:
        low, dots, high = text.partition("..")
        severities = (
            [float(n) for n in range(int(low), min(int(high), WORST + 1) + 1)]
            if dots
            else [float(text)]
        )
    except ValueError:
        severities = []
    if not severities or not all(MILDEST <= severity <= WORST for severity in severities):
        raise InputError(
            f"condition '{entry}': a severity is a number from 1 to 5, as in fog:3, fog:2.5 or "
            "fog:1..5."
        )
    return severities


def _parse(entry: str) -> list[Variant]:
    given, colon, level = (part.strip() for part in entry.partition(":"))
    name = next((known for known in _NAMES if class_key(known) == class_key(given)), None)
    if name is None:
        hint = " Repeat the name for each severity: fog:1,fog:3." if given[:1].isdigit() else ""
        raise InputError(unknown_name("condition", given, _NAMES) + hint)
    if name == CLEAN and level not in ("", "0"):
        raise InputError(f"condition '{entry}': clean has no severity.")
    severities = _severities(entry, level) if colon and name != CLEAN else _DEFAULT_SEVERITIES
    degraded = [
        Variant(CONDITIONS[member], severity) for member in _NAMES[name] for severity in severities
    ]
    return [Variant(), *degraded] if name in (CLEAN, "all") else degraded


def in_order(variants: Iterable[Variant]) -> tuple[Variant, ...]:
    """Each once: clean, then as the catalog lists them."""
    rank = {name: place for place, name in enumerate([CLEAN, *CONDITIONS])}
    return tuple(
        sorted(
            set(variants), key=lambda one: (rank.get(one.name, len(rank)), one.name, one.severity)
        )
    )


def parse_conditions(entries: Iterable[str]) -> tuple[Variant, ...]:
    """A name without a severity means 1, 3 and 5. `all` includes `clean`."""
    parts = [part for entry in entries for part in entry.split(",") if part.strip()]
    variants = [variant for part in parts for variant in _parse(part)]
    if not variants:
        raise InputError("no condition is named. Give `clean`, or a list such as clean,fog:3.")
    return in_order(variants)
