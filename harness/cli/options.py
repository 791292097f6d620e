"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Sources = Annotated[
    list[str] | None,
    Argument(
        metavar="[SOURCE]...",
        help="Suites, scenarios, recordings or data sets.",
        show_default=False,
    ),
]
Networks = Annotated[
    list[str] | None,
    Option(
        "--network", "-n", metavar="NAME|PATH", help="Repeatable. Globs such as 'signs-*' work."
    ),
]
Labels = Annotated[Path | None, Option(metavar="FILE", help="Class names for a model file.")]
Images = Annotated[Path | None, Option(metavar="DIR", help="Where a data set's images are.")]
Classes = Annotated[
    list[str] | None, Option("--classes", metavar="A,B", help="Score only these classes.")
]
Renames = Annotated[
    list[str] | None, Option("--map", metavar="FROM=TO", help="Rename a class. Repeatable.")
]
Conditions = Annotated[
    list[str] | None,
    Option(
        "--conditions",
        metavar="clean,fog:3",
        help="Replaces the source's own. See `eyechart list`.",
    ),
]
Confidence = Annotated[
    float | None, Option(metavar="X", help="The operating point, in place of each card's.")
]
PartialLabels = Annotated[
    bool, Option("--partial-labels", help="Ignore detections that overlap no truth.")
]
FrameScore = Annotated[
    str, Option(metavar="operating|coco", help="The frame score that defines failure.")
]
FailureThreshold = Annotated[
    float, Option(metavar="X", help="The frame score at which a frame fails (λ).")
]
Seed = Annotated[int, Option(min=0, help="Seeds the conditions.")]
Workers = Annotated[int | None, Option(min=1, help="Worker processes. All cores by default.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="tcp|tls://HOST:PORT", help="A Dask scheduler, whose workers run the networks."),
]
ResultFolder = Annotated[
    Path | None,
    Option(
        "--out", metavar="DIR", help="The result set's folder. By default a new one in results/."
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
NoLatency = Annotated[bool, Option("--no-latency", help="Skip the latency pass.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")]
Tolerances = Annotated[
    list[str] | None,
    Option(
        "--tolerance",
        metavar="METRIC=X",
        help="Such as sensitivity=0.02 or latency=10%. Repeatable.",
    ),
]
Budget = Annotated[
    float, Option(metavar="MS", help="The most that a network's p90 latency may be.")
]
TypedLatency = Annotated[
    list[str] | None,
    Option("--latency-ms", metavar="NETWORK=MS", help="Replaces a measured latency. Repeatable."),
]
AllowIncomparable = Annotated[
    bool, Option("--allow-incomparable", help="Do not exit 2 where accuracy cannot be compared.")
]
Results = Annotated[Path, Option(metavar="DIR", help="Holds baseline/ and nightly/.")]
