import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import harness
from harness.cli import options as o
from harness.core.errors import InputError
from harness.runner.job import SCORING, options_in
from harness.training.recipe import RCNN_STEPS

alert = Typer(help="Fit failure alerts, or repeat the paper's study.", no_args_is_help=True)

_Percentile = Annotated[
    float | None,
    Option(metavar="K", help="Set λ to this percentile of the training frames' scores."),
]
_IMAGES = Option(metavar="DIR", help="Where that source's images are.")


def _two_numbers(text: str) -> tuple[float, float]:
    try:
        success, failure = map(float, text.replace("−", "-").split(","))
    except ValueError as error:
        raise InputError(f"--points {text}: give two numbers, such as 1,-2.") from error
    return success, failure


@alert.command()
@o.job_options()
def fit(
    options: o.Options,
    failure_percentile: _Percentile = None,
    features: Annotated[
        str,
        Option(
            metavar="NAME",
            help="second_look, scores_and_doubts, doubts or the paper's mean_max_std. "
            "best tries the first two.",
        ),
    ] = "best",
    true_warning_rate: Annotated[
        float | None, Option(metavar="X", help="Set the threshold to catch this share of failures.")
    ] = None,
    points: Annotated[
        str, Option(metavar="A,B", help="For a success and a failure. They set the threshold.")
    ] = "1,-0.5",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default each alert goes beside its network.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Fit an alert for each network. With no source, on the `alert-fitting` suite."""
    from harness.cli.progress import shown_progress
    from harness.reports.overview import TextTable, number
    from harness.reports.terminal import print_table

    with shown_progress() as progress:
        fitted = harness.fit_alert(
            failure_percentile=failure_percentile,
            features=features,
            true_warning_rate=true_warning_rate,
            points=_two_numbers(points),
            out=out,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    rows = [["features", *fitted["features"]]] + [
        [
            str(name),
            *(number(value, 0 if name in ("frames", "failures") else 3) for value in values),
        ]
        for name, values in fitted.drop(columns=["file", "features"]).items()
    ]
    print_table(TextTable("On held-out episodes", ["", *fitted.index], rows))
    for file, threshold in zip(fitted["file"], fitted["failure_threshold"], strict=True):
        words = ["--alert", file] if out else []
        words += ["--failure-threshold", f"{threshold:g}"] if failure_percentile else []
        echo(f"Wrote {file}" + (f". Use it with: {shlex.join(words)}" if words else ""))


@alert.command()
@o.job_options(
    "networks", "labels", "conditions", *options_in(SCORING), "seed", "workers", project=False
)
def study(
    options: o.Options,
    a: Annotated[str | None, Argument(help="A labelled source. By default, daylight.")] = None,
    b: Annotated[str | None, Argument(help="Another. By default, dusk.")] = None,
    backbones: Annotated[
        list[int] | None,
        Option("--backbone", metavar="18|50", help="Repeatable. Both, unless --network is given."),
    ] = None,
    images_a: Annotated[Path | None, _IMAGES] = None,
    images_b: Annotated[Path | None, _IMAGES] = None,
    failure_percentile: _Percentile = None,
    places365: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A ResNet's Places365 weights. Repeat it for each backbone."),
    ] = None,
    steps: Annotated[
        int, Option(help="Of each Faster R-CNN's training, two frames each.")
    ] = RCNN_STEPS,
    resolution: Annotated[
        str | None, Option(metavar="WxH", help="Its input. By default, half the frames' size.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR")] = Path("results/study"),
    overwrite: o.Overwrite = False,
) -> None:
    """Fit and score every feature set of Rahman's paper, within and across two sources.

    As in the paper, --frame-score is coco by default.
    """
    from harness.cli.progress import shown_progress
    from harness.reports.terminal import print_page

    with shown_progress() as progress:
        done = harness.alert_study(
            a,
            b,
            out=out,
            backbones=backbones,
            images=(images_a, images_b),
            places365=places365,
            failure_percentile=failure_percentile,
            steps=steps,
            resolution=resolution,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    print_page(done.page)
    echo(f"Wrote {done.path}: begin with study.md.")
