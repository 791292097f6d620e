"""The choices that decide what counts as a hit and as a failure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from harness.core.class_names import class_key
from harness.core.errors import InputError, unknown_name

SCORE_FORMS = ("operating", "coco")


@dataclass(frozen=True)
class Scoring:
    confidence: float | None = None  # None leaves each network at its card's
    classes: tuple[str, ...] = ()  # none means all that a network knows
    class_map: dict[str, str] = field(default_factory=dict)
    partial_labels: bool = False
    frame_score: str = "operating"
    failure_threshold: float = 0.5  # the paper's λ

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise InputError(
                f"--confidence {self.confidence:g}: give a number from 0 to 1, such as 0.7."
            )
        if not 0 <= self.failure_threshold <= 1:
            raise InputError(
                f"--failure-threshold {self.failure_threshold:g}: give a number from 0 to 1."
            )
        if self.frame_score not in SCORE_FORMS:
            raise InputError(unknown_name("frame score", self.frame_score, SCORE_FORMS))

    def key(self, name: str) -> str:
        """What a class is called for matching, after `class_map`."""
        own = class_key(name)
        return next(
            (class_key(new) for old, new in self.class_map.items() if class_key(old) == own), own
        )

    def scored(self, known: Iterable[str | None]) -> dict[str, str]:
        """The classes that a network is scored on: each one's key, and its name for people."""
        wanted = {self.key(name) for name in self.classes}
        renamed = {class_key(old): new for old, new in self.class_map.items()}
        classes: dict[str, str] = {}
        for name in filter(None, known):
            if not wanted or self.key(name) in wanted:
                classes.setdefault(self.key(name), renamed.get(class_key(name), name))
        return classes


def split_list(entries: str | Sequence[str] | None) -> tuple[str, ...]:
    """Takes both `a,b` and several entries."""
    values = [entries] if isinstance(entries, str) else entries or ()
    return tuple(part.strip() for entry in values for part in entry.split(",") if part.strip())


def parse_map(entries: Sequence[str] | None) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for entry in split_list(entries):
        old, _, new = (part.strip() for part in entry.partition("="))
        if not (old and new):
            raise InputError(f"--map {entry}: write it as from=to, such as Pedestrian=person.")
        if mapping.setdefault(old, new) != new:
            raise InputError(
                f"--map: '{old}' is mapped to both '{mapping[old]}' and '{new}'. Keep one."
            )
    return mapping
