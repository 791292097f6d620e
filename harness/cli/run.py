from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import harness
from harness.cli import options as o
from harness.cli.keys import Keys


def run(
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
    alerts: Annotated[
        list[Path] | None,
        Option("--alert", metavar="FILE", help="An alert from `alert fit`. Repeatable."),
    ] = None,
    no_alert: Annotated[
        bool, Option("--no-alert", help="Run the networks without their alerts.")
    ] = False,
    seed: o.Seed = 0,
    no_latency: o.NoLatency = False,
    threads: Annotated[
        list[int] | None,
        Option(min=1, help="Threads in the latency pass (1). Repeat it to compare counts."),
    ] = None,
    simulator: Annotated[
        str, Option(metavar="builtin|eyesim[:PORT]|tcp://HOST:PORT", help="What renders scenarios.")
    ] = "builtin",
    device: Annotated[
        str | None, Option(metavar="tcp://HOST:PORT", help="A robot to measure latency on.")
    ] = None,
    keys: Keys = None,
    no_cache: o.NoCache = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    hang_seconds: Annotated[
        float, Option(min=0.1, help="A network that takes longer over 12 frames is broken.")
    ] = 120,
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Run networks over scenes and conditions. With no source, the `quick` suite."""
    from harness.cli.progress import shown_progress

    with shown_progress() as progress:
        result = harness.run(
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
            alerts=alerts,
            use_alerts=not no_alert,
            seed=seed,
            latency=not no_latency,
            threads=threads or 1,
            simulator=simulator,
            device=device,
            keys=keys,
            cache=not no_cache,
            workers=workers,
            scheduler=scheduler,
            hang_seconds=hang_seconds,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    from harness.reports.terminal import print_result

    print_result(result)
    if result.broken:
        raise Exit(1)
