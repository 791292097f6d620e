from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.replay import Confirm, Speed, Stopping


@o.job_options("tolerances", "budget_ms")
def report(
    options: o.Options,
    result: Annotated[Path, Argument(help="A result set.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default report.html in the result set.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="DIR", help="A result set to give a verdict against.")
    ] = None,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="A nightly history, for trends.")
    ] = None,
    latency_ms: o.TypedLatency = None,
    speed: Speed = None,
    stopping_m: Stopping = None,
    confirm: Confirm = 2,
    limits: Annotated[
        Path | None, Option(metavar="DIR", help="What `eyechart limits` wrote, to include.")
    ] = None,
    real: Annotated[
        Path | None, Option(metavar="DIR", help="A result set of photos, to check the simulator.")
    ] = None,
    simulated: Annotated[
        Path | None, Option(metavar="DIR", help="With --real: its counterpart, if not RESULT.")
    ] = None,
    plots: Annotated[Path | None, Option(metavar="DIR", help="Save each plot here too.")] = None,
    plot_format: Annotated[str, Option(metavar="png|svg")] = "png",
    frames: Annotated[
        Path | None,
        Option(
            metavar="DIR|VIDEO", help="Save all annotated frames, in a folder or as .mp4 or .avi."
        ),
    ] = None,
    networks: Annotated[
        list[str] | None,
        Option("--network", "-n", metavar="NAME", help="With --frames: only this one. Repeatable."),
    ] = None,
    conditions: Annotated[
        list[str] | None, Option(metavar="clean,fog:3", help="With --frames: only these.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write a result set's report, as one HTML file that opens offline."""
    from harness.cli.progress import shown_progress

    opened, job = harness.load(result), job_for("report", (), options)
    if frames:
        with shown_progress() as progress:
            harness.annotate(
                opened,
                frames,
                networks=networks,
                conditions=conditions,
                overwrite=overwrite,
                progress=progress,
            )
    page = harness.report(
        opened,
        out,
        baseline=baseline,
        history=history,
        budget_ms=job.budget_ms,
        latency_ms=latency_ms,
        tolerances=job.tolerances,
        plots=plots,
        plot_format=plot_format,
        limits=limits,
        real=real,
        simulated=simulated,
        speed=speed,
        stopping_m=stopping_m,
        confirm=confirm,
        overwrite=overwrite,
    )
    echo(f"Wrote {', '.join(str(path) for path in (page, plots, frames) if path)}")
