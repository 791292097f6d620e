"""Turns the loose arguments that people pass into a `Job`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from harness.conditions.variants import ConditionLike, with_functions_loaded
from harness.core.errors import InputError, unknown_name
from harness.metrics.scoring import Scoring, parse_map, split_list
from harness.networks.catalog import NetworkLike
from harness.runner.plan import Job

PathLike = str | Path
Item = TypeVar("Item")


class ScoringOptions(TypedDict, total=False):
    confidence: float | None
    classes: str | Sequence[str] | None
    map: Mapping[str, str] | Sequence[str] | None
    partial_labels: bool
    frame_score: str
    failure_threshold: float


class JobOptions(ScoringOptions, total=False):
    networks: NetworkLike | Sequence[NetworkLike] | None
    conditions: ConditionLike | Sequence[ConditionLike] | None
    labels: PathLike | None
    images: PathLike | None
    alerts: PathLike | Sequence[PathLike] | None
    use_alerts: bool
    seed: int


class DrivingOptions(TypedDict, total=False):
    speed: float | None
    stopping_m: float | None
    confirm: int


def listed(argument: Item | Sequence[Item] | None) -> list[Item]:
    if argument is None:
        return []
    return list(argument) if isinstance(argument, list | tuple) else [argument]  # type: ignore[list-item]


def optional_path(argument: PathLike | None) -> Path | None:
    return None if argument is None else Path(argument).expanduser()


def check_names(options: Mapping[str, object], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise InputError(unknown_name("option", name, known.__annotations__))


def scoring_from(options: ScoringOptions) -> Scoring:
    renames = options.get("map")
    return Scoring(
        options.get("confidence"),
        split_list(options.get("classes")),
        dict(renames) if isinstance(renames, Mapping) else parse_map(renames),
        options.get("partial_labels", False),
        options.get("frame_score", Scoring.frame_score),
        options.get("failure_threshold", Scoring.failure_threshold),
    )


def job_from(sources: Sequence[PathLike], options: JobOptions) -> Job:
    check_names(options, JobOptions)
    sources = [source for argument in sources for source in listed(argument)]
    alerts: list[PathLike] = listed(options.get("alerts"))
    conditions: list[Any] = with_functions_loaded(listed(options.get("conditions")))
    return Job(
        sources,
        listed(options.get("networks")),
        conditions,
        scoring_from(options),
        optional_path(options.get("labels")),
        optional_path(options.get("images")),
        [Path(alert) for alert in alerts],
        options.get("use_alerts", True),
        options.get("seed", 0),
    )
