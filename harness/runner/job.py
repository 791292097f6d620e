"""The one definition of a job's options.

The commands, `eyechart.toml`, the Python functions and the pytest plugin all take theirs from
here. It imports nothing heavy, since `--help` reads it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.errors import InputError, unknown_name
from harness.metrics.scoring import Scoring, parse_map, split_list

if TYPE_CHECKING:
    from harness.conditions.variants import ConditionLike
    from harness.core.frames import Source
    from harness.networks.catalog import NetworkLike, SizeLike
    from sim_bridge.protocol import Simulator

PathLike = str | Path
FRAMES, SCORING, TIMING, WORK, GATE = "What to run", "Scoring", "Latency", "Work", "Verdicts"
SELF = "self"  # as a reference
_LONGEST_SOAK = 24 * 60


@dataclass(frozen=True)
class Option:
    group: str
    flags: str  # separated by spaces; a switch is `--on/--off`
    kind: type  # of one value, as a file or a command line gives it
    metavar: str | None
    help: str
    least: float | None = None
    many: bool = False


def option(
    default: Any,
    group: str,
    flags: str,
    kind: type,
    metavar: str | None,
    help: str,
    least: float | None = None,
) -> Any:
    """A field of `Job`. One whose default is a tuple takes several values."""
    described = Option(group, flags, kind, metavar, help, least, isinstance(default, tuple))
    return field(default=default, metadata={Option: described})


# fmt: off
@dataclass(frozen=True)
class Job:
    sources: "Sequence[PathLike | Source]" = option(
        (), FRAMES, "--source", str, "SOURCE",
        "Suites, scenarios, recordings or data sets.")
    networks: "Sequence[NetworkLike]" = option(
        (), FRAMES, "--network -n", str, "NAME|PATH|FILE.py:NAME",
        "A network to run. Repeatable. Globs such as 'signs-*' work.")
    labels: Sequence[Path] = option(
        (), FRAMES, "--labels", Path, "FILE",
        "Class names: once for all model files, or once for each that needs them, in order.")
    input_sizes: "Sequence[SizeLike]" = option(
        (), FRAMES, "--input-size", str, "320,640x384",
        "Run a model that takes any size at each of these.")
    images: Path | None = option(
        None, FRAMES, "--images", Path, "DIR",
        "Where a data set's images are.")
    reference: "NetworkLike | None" = option(
        None, FRAMES, "--reference", str, "NETWORK|self",
        "Label unlabelled frames with this network's confident detections, or with each one's own.")
    conditions: "Sequence[ConditionLike]" = option(
        (), FRAMES, "--conditions", str, "clean,fog:3",
        "Replaces the source's own conditions. See `eyechart list`.")
    sample: int | None = option(
        None, FRAMES, "--sample", int, "N",
        "Run only this many frames of each source, spread over it.", least=1)
    alerts: Sequence[Path] = option(
        (), FRAMES, "--alert", Path, "FILE",
        "An alert from `alert fit`. Repeatable.")
    use_alerts: bool = option(
        True, FRAMES, "--with-alert/--no-alert", bool, None,
        "Run each network's alert with it. On by default.")
    seed: int = option(
        0, FRAMES, "--seed", int, "N",
        "Seeds the conditions and every other random choice. 0 by default.", least=0)
    simulator: "str | Simulator" = option(
        "builtin", FRAMES, "--simulator", str, "builtin|eyesim[:PORT]|tcp://HOST:PORT",
        "What renders scenarios.")

    classes: Sequence[str] = option(
        (), SCORING, "--classes", str, "A,B",
        "Score only these classes.")
    map: Sequence[str | Mapping[str, str]] = option(
        (), SCORING, "--map", str, "FROM=TO",
        "Rename a class. Repeatable.")
    confidence: float | None = option(
        None, SCORING, "--confidence", float, "X",
        "The confidence threshold, in place of each network's own.")
    partial_labels: bool = option(
        False, SCORING, "--partial-labels/--full-labels", bool, None,
        "Ignore detections that overlap no ground truth. Off by default.")
    frame_score: str = option(
        Scoring.frame_score, SCORING, "--frame-score", str, "operating|coco",
        "The frame score that defines failure.")
    failure_threshold: float = option(
        Scoring.failure_threshold, SCORING, "--failure-threshold", float, "X",
        "The frame score at which a frame fails (λ). 0.5 by default.")

    latency: bool = option(
        True, TIMING, "--latency/--no-latency", bool, None,
        "Measure latency. On by default.")
    threads: Sequence[int] = option(
        (1,), TIMING, "--threads", int, "N",
        "Threads while a network is timed: 1 by default. Repeat it to compare counts.", least=1)
    device: str | None = option(
        None, TIMING, "--device", str, "tcp://HOST:PORT",
        "A robot to measure latency on.")
    soak: float = option(
        0, TIMING, "--soak", float, "MINUTES",
        "Then keep the networks running this long, to show latency and temperature over time.")
    keys: Path | None = option(
        None, TIMING, "--keys", Path, "DIR",
        "From `eyechart keys`. A robot or a simulator on another machine needs them.")

    cache: bool = option(
        True, WORK, "--cache/--no-cache", bool, None,
        "Reuse and keep finished work. On by default.")
    workers: int | None = option(
        None, WORK, "--workers", int, "N",
        "Worker processes. One for each core by default.", least=1)
    scheduler: str | None = option(
        None, WORK, "--scheduler", str, "tcp|tls://HOST:PORT",
        "A Dask scheduler, whose workers then run the networks.")
    hang_seconds: float = option(
        120, WORK, "--hang-seconds", float, "S",
        "A network that takes longer over 12 frames is broken. 120 by default.", least=0.1)
    results: Path = option(
        Path("results"), WORK, "--results", Path, "DIR",
        "Where result sets and the baseline are kept. results/ by default.")

    tolerances: Sequence[str | Mapping[str, Any]] = option(
        (), GATE, "--tolerance", str, "[NETWORK:]METRIC=X",
        "Such as sensitivity=0.02 or latency=10%. Repeatable.")
    budget_ms: float = option(
        200, GATE, "--budget-ms", float, "MS",
        "The most that a network's p90 latency on the robot may be. 200 by default.")
    max_false_per_frame: float | None = option(
        None, GATE, "--max-false-per-frame", float, "X",
        "Choose each network's threshold to keep this. By default, for its best F1.", least=0)
    allow_incomparable: bool = option(
        False, GATE, "--allow-incomparable/--refuse-incomparable", bool, None,
        "Exit 0, not 2, where accuracy cannot be compared. Off by default.")
    # fmt: on

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> "Job":
        """From options as people give them. A later layer wins, and None is no choice at all."""
        chosen: dict[str, Any] = {}
        for options in layers:
            layer = {name: _normal(name, one) for name, one in options.items() if one is not None}
            if "sources" in layer:
                chosen.pop("images", None)  # they were another source's
            if "networks" in layer and len(chosen.get("labels", ())) > 1:
                chosen.pop("labels")  # they went with other networks, in their order
            if layer.get("latency") is False:
                chosen.pop("device", None)
                chosen.pop("soak", None)
            if "device" in layer or layer.get("soak"):
                chosen.pop("latency", None)
            tolerances = (*chosen.get("tolerances", ()), *layer.get("tolerances", ()))
            chosen |= layer | {"tolerances": tolerances}
        return cls(**chosen)

    def __post_init__(self) -> None:
        if self.device and not self.latency:
            raise InputError("--device is where latency is measured. Leave out --no-latency.")
        if self.soak and not self.latency:
            raise InputError("--soak measures latency over time. Leave out --no-latency.")
        if not 0 <= self.soak <= _LONGEST_SOAK:
            raise InputError(f"--soak {self.soak:g}: give minutes, from 0 to {_LONGEST_SOAK:,}.")

    @property
    def names(self) -> list[PathLike]:
        """Of the sources that are not yet open."""
        return [one for one in self.sources if isinstance(one, str | Path)]

    @property
    def scoring(self) -> Scoring:
        return Scoring(
            self.confidence,
            split_list(self.classes),
            parse_map(self.map),
            self.partial_labels,
            self.frame_score,
            self.failure_threshold,
        )


OPTIONS: dict[str, Option] = {one.name: one.metadata[Option] for one in fields(Job)}


def options_in(*groups: str) -> list[str]:
    return [name for name, one in OPTIONS.items() if one.group in groups]


def check_names(options: Mapping[str, object], known: Sequence[str]) -> None:
    for name in options:
        if name not in known:
            raise InputError(unknown_name("option", name, known))


def listed(value: Any) -> list[Any]:
    """One value, several or none."""
    if isinstance(value, list | tuple):
        return [item for part in value for item in listed(part)]
    return [] if value is None else [value]


def optional_path(value: PathLike | None) -> Path | None:
    return None if value is None else Path(value).expanduser()


def _normal(name: str, value: Any) -> Any:
    check_names({name: value}, list(OPTIONS))
    described = OPTIONS[name]
    values = listed(value) if described.many else [value]
    if described.kind is Path:
        values = [Path(one).expanduser() for one in values]
    if described.least is not None and min(values, default=0) < described.least:
        raise InputError(f"{described.flags} must be {described.least:g} or more.")
    return tuple(values) if described.many else values[0]
