"""The commands that train detectors and fit their alerts."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

import harness
from harness.cli import options as o
from harness.cli.progress import shown_progress
from harness.core.errors import InputError
from harness.metrics.scoring import split_list
from harness.runner.job import SCORING, options_in
from harness.training.recipe import RCNN_DEPTHS, RCNN_STEPS, Recipe

alert = Typer(help="Fit failure alerts, or repeat the paper's study.", no_args_is_help=True)

_Percentile = Annotated[
    float | None,
    Option(metavar="K", help="Set λ to this percentile of the training frames' scores."),
]
_STUDY_OPTIONS = (
    "networks",
    "labels",
    "conditions",
    *options_in(SCORING),
    "seed",
    "workers",
    "scheduler",
)
_IMAGES = Option(metavar="DIR", help="Where that source's images are.")


def _numbers(text: str, option: str, wanted: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, split_list(text.replace("−", "-"))))
    except ValueError as error:
        raise InputError(f"{option} {text}: give {wanted}.") from error


@alert.command(cls=o.GroupedOptions)
@o.job_options(with_own=True)
def fit(
    options: o.Options,
    failure_percentile: _Percentile = None,
    features: str = o.option(
        "best",
        "NAME",
        "reliability, picture, backbone, second_look or the paper's mean_max_std, joined by +. "
        "best adds to reliability whatever helps on held-out frames.",
    ),
    true_warning_rate: float | None = o.option(
        None, "X", "Set the threshold to catch this share of failures."
    ),
    points: str = o.option("1,-0.5", "A,B", "For a success and a failure. They set the threshold."),
    out: Path | None = o.option(None, "DIR", "By default each alert goes beside its network."),
    overwrite: o.Overwrite = False,
) -> None:
    """Fit an alert for each network. With no source, on the `alert-fitting` suite."""
    from harness.reports.tables import TextTable, number
    from harness.reports.terminal import print_table

    options["points"] = _numbers(points, "--points", "two numbers, such as 1,-2")
    with shown_progress() as progress:
        fitted = harness.fit_alert(progress=progress, **options)
    rows = [["features", *fitted["features"].str.replace("+", "\n")]]
    for name, values in fitted.drop(columns=["file", "features"]).items():
        digits = 0 if name in ("frames", "groups", "failures") else 3
        rows.append([str(name), *(number(value, digits) for value in values)])
    print_table(TextTable("By cross-validation over groups of frames", ["", *fitted.index], rows))
    for note in fitted.attrs["notes"]:
        echo(note)
    written = fitted.dropna(subset="file")
    for file, threshold in zip(written["file"], written["failure_threshold"], strict=True):
        words = ["--alert", file] if out else []
        words += ["--failure-threshold", f"{threshold:g}"] if failure_percentile else []
        echo(f"Wrote {file}" + (f". Use it with: {shlex.join(words)}" if words else ""))
    if len(written) < len(fitted):
        raise Exit(1)


@alert.command(cls=o.GroupedOptions)
@o.job_options(*_STUDY_OPTIONS, project=False, with_own=True)
def study(
    options: o.Options,
    a: str | None = Argument(None, help="A labelled source. By default, daylight."),
    b: str | None = Argument(None, help="Another. By default, dusk."),
    backbones: list[int] | None = o.option(
        None, "18|50", "Repeatable. Both, unless --network is given.", "--backbone"
    ),
    images_a: Annotated[Path | None, _IMAGES] = None,
    images_b: Annotated[Path | None, _IMAGES] = None,
    failure_percentile: _Percentile = None,
    places365: list[Path] | None = o.option(
        None, "FILE", "A ResNet's Places365 weights. Repeat it for each backbone."
    ),
    steps: int = o.option(RCNN_STEPS, None, "Of each Faster R-CNN's training, two frames each."),
    resolution: str | None = o.option(None, "WxH", "Its input. By default, half the frames' size."),
    out: Path = o.option(Path("results/study"), "DIR"),
    overwrite: o.Overwrite = False,
) -> None:
    """Fit and score every feature set of Rahman's paper, within and across two sources.

    As in the paper, --frame-score is coco by default.
    """
    from harness.reports.terminal import print_page

    options["images"] = options.pop("images_a"), options.pop("images_b")
    with shown_progress() as progress:
        done = harness.alert_study(progress=progress, **options)
    print_page(done.page)
    echo(f"Wrote {done.path}: begin with study.md.")


def train(
    family: str | None = Argument(
        None, help="Simulated classes: signs, eyebots or objects. Without --data, signs."
    ),
    width: str = o.option(
        "1.0", "X[,X...]", "MobileNet's width multiplier. Several get the same training."
    ),
    resolution: str = o.option(Recipe.resolution, "WxH", "The network's input."),
    architecture: str = o.option(
        Recipe.architecture,
        "NAME",
        "ssd (MobileNet-v1), ssdlite (v2), faster-rcnn-18 or faster-rcnn-50.",
    ),
    data: str | None = o.option(
        None, "SOURCE", "Labelled photos or a scenario: alone, or mixed with the family."
    ),
    images: str | None = o.option(None, "DIR", "Where their images are."),
    classes: list[str] | None = o.option(None, "A,B", "Learn only these classes."),
    conditions: list[str] | None = o.option(
        None, "LIST", "Degrade half of the crops, as in night:1..5,noise:3."
    ),
    validation: float = o.option(Recipe.validation, "SHARE", "Of the frames, to hold out."),
    start: str = o.option(
        Recipe.start, "identity|random|CHECKPOINT|timm/NAME", "Weights to start from."
    ),
    steps: int = o.option(
        Recipe.steps, None, "Training steps. A quarter more follow, to cut false detections."
    ),
    frames: int = o.option(
        Recipe.frames, None, "Frames to simulate. Training crops are cut from them."
    ),
    seed: Annotated[int, Option(min=0)] = Recipe.seed,
    out: Path | None = o.option(
        None,
        "DIR",
        "Also the name. Several widths go inside it. By default networks/FAMILY-WIDTH.",
    ),
    overwrite: o.Overwrite = False,
) -> None:
    """Train a detector. The same command resumes. Needs the train or the torch extra."""
    from harness.api.training import train_networks
    from harness.reports.terminal import print_page
    from harness.reports.training import held_out_page

    recipe = Recipe(
        family,
        _numbers(width, "--width", "a width multiplier or several, such as 1.0,0.5"),
        steps,
        frames,
        seed,
        architecture,
        resolution,
        data=data,
        images=images,
        start=start,
        conditions=",".join(conditions or ()) or None,
        classes=",".join(classes or ()) or None,
        validation=validation,
    )
    with shown_progress() as progress:
        trained = train_networks(recipe, out, overwrite, progress)
    if trained.held_out is not None:
        print_page(held_out_page(trained.held_out))
    forms = ": card.json is the int8 form, beside float.json and onnx.json"
    folders = ", ".join(map(str, trained.networks))
    echo(f"Wrote {folders}{'' if architecture in RCNN_DEPTHS else forms}.")
