"""Checks that networks and truth speak of the same classes."""

from collections.abc import Mapping, Sequence

from harness.core.class_names import known_as
from harness.core.errors import InputError, unknown_name
from harness.metrics.scoring import Scoring

Known = Mapping[str, Sequence[str | None]]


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
