from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

import harness
from harness.cli import options as o


def limits(
    sources: o.Sources = None,
    networks: o.Networks = None,
    conditions: Annotated[
        list[str] | None, Option(metavar="fog,lighting", help="Search only these. All by default.")
    ] = None,
    require: Annotated[
        str, Option(metavar="METRIC=X", help="What must hold: a level, or with % a share of clean.")
    ] = "sensitivity=90%",
    only: Annotated[
        list[str] | None, Option(metavar="breaking,distance,silent", help="Only these searches.")
    ] = None,
    trials: Annotated[
        int, Option(help="Frames for each network's search for silent failures.")
    ] = 1000,
    harshest: Annotated[float, Option(help="The highest severity in that search.")] = 3,
    labels: o.Labels = None,
    images: o.Images = None,
    classes: o.Classes = None,
    renames: o.Renames = None,
    confidence: o.Confidence = None,
    partial_labels: o.PartialLabels = False,
    alerts: Annotated[
        list[Path] | None, Option("--alert", metavar="FILE", help="As for `run`. Repeatable.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the conditions and the searches.")] = 0,
    no_cache: o.NoCache = False,
    workers: o.Workers = None,
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Find where each network breaks, how far it sees, and where it fails without a warning."""
    from harness.cli.progress import shown_progress

    with shown_progress() as progress:
        found = harness.limits(
            *sources or (),
            networks=networks,
            conditions=conditions,
            require=require,
            only=only,
            trials=trials,
            harshest=harshest,
            labels=labels,
            images=images,
            classes=classes,
            map=renames,
            confidence=confidence,
            partial_labels=partial_labels,
            alerts=alerts,
            seed=seed,
            cache=not no_cache,
            workers=workers,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    from harness.reports.limits import limits_page
    from harness.reports.terminal import print_page

    print_page(limits_page(found))
    echo(f"Result set: {found.path}")
    if found.broken:
        raise Exit(1)
