"""The metrics that get a verdict, and how much change each tolerates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.core.errors import InputError, unknown_name
from harness.metrics.scoring import split_list

LATENCY = "latency"


@dataclass(frozen=True)
class Criterion:
    title: str
    tolerance: float
    higher_is_better: bool = True
    needs_alert: bool = False


CRITERIA = {
    "sensitivity": Criterion("Sensitivity", 0.01),
    "false_per_frame": Criterion("False per frame", 0.01, higher_is_better=False),
    "ap50": Criterion("AP50", 0.01),
    "points": Criterion("Points, no alert", 0.015),
    "auroc": Criterion("Alert AUROC", 0.02, needs_alert=True),
    "points_with_alert": Criterion("Points, with alert", 0.015, needs_alert=True),
    # A share of the baseline's latency.
    LATENCY: Criterion("Latency", 0.1, higher_is_better=False),
}
ACCURACY_METRICS = tuple(name for name in CRITERIA if name != LATENCY)

Numbers = Mapping[str, float] | Sequence[str] | str | None


def named_numbers(option: str, values: Numbers, names: Sequence[str]) -> dict[str, float]:
    """From a mapping, or from `name=number` entries; a number may end in %."""
    entries = (
        values.items()
        if isinstance(values, Mapping)
        else [entry.rpartition("=")[::2] for entry in split_list(values)]
    )
    numbers = {}
    for name, value in entries:
        text = str(value).strip()
        try:
            number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            number = math.nan
        if not (name and 0 <= number < math.inf):
            raise InputError(
                f"{option}: write it as name=number, with a number of 0 or more, not "
                f"'{name}={text}'."
            )
        if name.strip() not in names:
            raise InputError(f"{option}: {unknown_name('name', name, names)}")
        numbers[name.strip()] = number
    return numbers


def tolerances(values: Numbers = None) -> dict[str, float]:
    defaults = {name: criterion.tolerance for name, criterion in CRITERIA.items()}
    return defaults | named_numbers("--tolerance", values, list(CRITERIA))
