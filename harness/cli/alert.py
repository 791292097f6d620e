from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

import harness
from harness.cli import options as o

alert = Typer(help="Fit failure alerts.", no_args_is_help=True)


@alert.command()
def fit(
    sources: o.Sources = None,
    networks: o.Networks = None,
    labels: o.Labels = None,
    images: o.Images = None,
    classes: o.Classes = None,
    renames: o.Renames = None,
    conditions: o.Conditions = None,
    confidence: o.Confidence = None,
    partial_labels: o.PartialLabels = False,
    frame_score: o.FrameScore = "operating",
    failure_threshold: o.FailureThreshold = 0.5,
    features: Annotated[
        str,
        Option(
            metavar="doubts|mean_max_std", help="What the alert sees. mean_max_std is the paper's."
        ),
    ] = "doubts",
    seed: o.Seed = 0,
    workers: o.Workers = None,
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
            *sources or (),
            networks=networks,
            labels=labels,
            images=images,
            classes=classes,
            map=renames,
            conditions=conditions,
            confidence=confidence,
            partial_labels=partial_labels,
            frame_score=frame_score,
            failure_threshold=failure_threshold,
            features=features,
            seed=seed,
            workers=workers,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    figures = fitted.drop(columns="file").items()
    rows = [
        [
            str(name),
            *(number(value, 0 if name in ("frames", "failures") else 3) for value in values),
        ]
        for name, values in figures
    ]
    print_table(TextTable("On held-out episodes", ["", *fitted.index], rows))
    for file in fitted["file"]:
        echo(f"Wrote {file}" + (f". Use it with: --alert {file}" if out else ""))
