"""The metrics that get a verdict, and how much change each tolerates."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from harness.core.errors import InputError, unknown_name
from harness.metrics.catalog import METRICS
from harness.metrics.scoring import split_list

LATENCY = "latency"
# Sensitivity leads, and the alert's metrics come last.
ACCURACY_METRICS = sorted(
    (name for name, metric in METRICS.items() if metric.tolerance is not None),
    key=lambda name: (METRICS[name].needs_alert, name != "sensitivity"),
)


class Criterion(NamedTuple):
    title: str
    tolerance: float
    higher_is_better: bool


CRITERIA = {
    name: Criterion(metric.title, metric.tolerance, metric.higher_is_better)
    for name, metric in METRICS.items()
    if metric.tolerance is not None
} | {LATENCY: Criterion("Latency", 0.1, False)}  # a share of the baseline's

Numbers = Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | str | None


def _entries(values: Numbers) -> Iterator[tuple[str, object]]:
    """A mapping within a mapping gives names such as `outer:inner`."""
    for part in [values] if isinstance(values, str | Mapping) else values or ():
        if isinstance(part, str):
            yield from (entry.rpartition("=")[::2] for entry in split_list(part))
            continue
        for name, value in part.items():
            if isinstance(value, Mapping):
                yield from ((f"{name}:{inner}", number) for inner, number in _entries(value))
            else:
                yield name, value


def _number(option: str, name: str, value: object) -> float:
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not (name and 0 <= number < math.inf):
        raise InputError(
            f"{option}: write it as name=number, with a number of 0 or more, not '{name}={text}'."
        )
    return number


def named_numbers(option: str, values: Numbers, names: Sequence[str]) -> dict[str, float]:
    """From a mapping, or from `name=number` entries. A number may end in %."""
    numbers = {name.strip(): _number(option, name, value) for name, value in _entries(values)}
    for name in numbers.keys() - set(names):
        raise InputError(f"{option}: {unknown_name('name', name, names)}")
    return numbers


def _is_named(network: str, pattern: str) -> bool:
    return network == pattern or fnmatchcase(network, pattern)


@dataclass(frozen=True)
class Tolerances:
    chosen: Sequence[tuple[str, str, float]] = ()  # a network's name or none, a metric, its limit

    @classmethod
    def of(cls, values: Numbers) -> "Tolerances":
        chosen = []
        for name, value in _entries(values):
            network, _, metric = (part.strip() for part in name.rpartition(":"))
            number = _number("--tolerance", name, value)
            if metric not in CRITERIA:
                raise InputError(f"--tolerance: {unknown_name('metric', metric, CRITERIA)}")
            # TOML reads an unquoted signs-0.25 as a table within a table.
            chosen.append((network.replace(":", "."), metric, number))
        return cls(chosen)

    def check_networks(self, names: Sequence[str]) -> None:
        for pattern, _, _ in self.chosen:
            if pattern and not any(_is_named(name, pattern) for name in names):
                raise InputError(
                    f"--tolerance: {unknown_name('network', pattern, dict.fromkeys(names))}"
                )

    def limit(self, metric: str, *names: str) -> float:
        """For the network with these names. Its own tolerance wins, and then the later one."""
        limits = {
            bool(pattern): number
            for pattern, own, number in self.chosen
            if own == metric and (not pattern or any(_is_named(name, pattern) for name in names))
        }
        return limits.get(True, limits.get(False, CRITERIA[metric].tolerance))
