"""The choices that decide what counts as a hit and as a failure, and which classes match."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from harness.core.class_names import class_key, known_as
from harness.core.errors import InputError, unknown_name

SCORE_FORMS = ("operating", "coco")
Known = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True)
class Scoring:
    confidence: float | None = None  # None leaves each network at its card's
    classes: tuple[str, ...] = ()  # none means all that a network knows
    class_map: dict[str, str] = field(default_factory=dict)
    partial_labels: bool = False
    frame_score: str = "operating"
    failure_threshold: float = 0.5  # the paper's λ
    # The keys that two names of one list share, such as K and k. Those match only as spelt.
    ambiguous_keys: tuple[str, ...] = ()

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

    def telling_apart(self, lists: Iterable[Iterable[str | None]]) -> "Scoring":
        """So that no two names within one of these lists of classes are taken for one."""
        counts = (Counter(map(class_key, set(filter(None, names)))) for names in lists)
        shared = {key for count in counts for key, names in count.items() if names > 1}
        return replace(self, ambiguous_keys=tuple(sorted(shared)))

    def own_key(self, name: str) -> str:
        """What a class is called for matching, before `class_map`."""
        return name if class_key(name) in self.ambiguous_keys else class_key(name)

    def _renamed(self, name: str) -> str:
        renames = (
            new for old, new in self.class_map.items() if self.own_key(old) == self.own_key(name)
        )
        return next(renames, name)

    def key(self, name: str) -> str:
        """The same after `class_map`."""
        return self.own_key(self._renamed(name))

    def scored(self, known: Iterable[str | None]) -> dict[str, str]:
        """The classes that a network is scored on: each one's key, and its name for people."""
        wanted = {self.key(name) for name in self.classes}
        classes: dict[str, str] = {}
        for name in filter(None, known):
            if not wanted or self.key(name) in wanted:
                classes.setdefault(self.key(name), self._renamed(name))
        return classes


def split_list(entries: str | Sequence[str] | None) -> tuple[str, ...]:
    """Takes both `a,b` and several entries."""
    values = [entries] if isinstance(entries, str) else entries or ()
    return tuple(part.strip() for entry in values for part in entry.split(",") if part.strip())


def parse_map(entries: Sequence[str | Mapping[str, str]]) -> dict[str, str]:
    mapping = {
        old: str(new) for one in entries if not isinstance(one, str) for old, new in one.items()
    }
    for entry in split_list([one for one in entries if isinstance(one, str)]):
        old, _, new = (part.strip() for part in entry.partition("="))
        if not (old and new):
            raise InputError(f"--map {entry}: write it as from=to, such as Pedestrian=person.")
        if mapping.setdefault(old, new) != new:
            raise InputError(
                f"--map: '{old}' is mapped to both '{mapping[old]}' and '{new}'. Keep one."
            )
    return mapping


def check_wanted_classes(scoring: Scoring, known: Sequence[str]) -> None:
    """For a command with no network: each of --classes must be among its data's."""
    for name in scoring.classes:
        if scoring.key(name) not in map(scoring.key, known):
            raise InputError(f"--classes: {unknown_name('class', name, dict.fromkeys(known))}")


def check_classes(scoring: Scoring, networks: Known, sources: Known) -> None:
    """Both arguments give classes by name. `sources` holds only the labelled ones."""
    known = list(dict.fromkeys(name for names in networks.values() for name in names if name))
    everything = list(
        dict.fromkeys([*(name for names in sources.values() for name in names if name), *known])
    )
    for old in scoring.class_map:
        if scoring.own_key(old) not in map(scoring.own_key, everything):
            raise InputError("--map: " + unknown_name("class", old, everything))
    for name in scoring.classes:
        if scoring.key(name) not in map(scoring.key, known):
            raise InputError(
                "--classes: no network knows this "
                + unknown_name("class", name, known).removeprefix("unknown ")
            )
    for network, names in networks.items():
        scored = scoring.scored(names)
        if not scored:
            raise InputError(
                f"{network} knows none of --classes. It knows: {', '.join(filter(None, names))}."
            )
        for source, labels in sources.items():
            if labels and not any(
                label and known_as(scoring.key(label), scored) for label in labels
            ):
                raise InputError(
                    f"{network} and {source} have no class in common.\n"
                    f"  {network}: {', '.join(scored.values())}\n"
                    f"  {source}: {', '.join(filter(None, labels))}\n"
                    "Pair two names with --map from=to, or choose another --network."
                )


def unknown_to_all(scoring: Scoring, networks: Known, labels: Sequence[str]) -> list[str]:
    known = {scoring.key(name) for names in networks.values() for name in names if name}
    return sorted(label for label in labels if label and not known_as(scoring.key(label), known))
