"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.progress import shown_progress


@o.job_options("tolerances", "budget_ms", "max_false_per_frame")
@o.replay_options
def report(
    options: o.Options,
    driving: o.Options,
    result: Annotated[Path, Argument(help="A result set.")],
    out: str | None = o.option(None, "FILE|DIR", "By default report.html in the result set."),
    baseline: Path | None = o.option(None, "DIR", "A result set to give a verdict against."),
    history: Path | None = o.option(None, "FILE", "A nightly history, for trends."),
    limits: Path | None = o.option(None, "DIR", "What `eyechart limits` wrote, to include."),
    real: Path | None = o.option(None, "DIR", "A result set of photos, to check the simulator."),
    simulated: Path | None = o.option(None, "DIR", "With --real: its counterpart, if not RESULT."),
    plots: Path | None = o.option(None, "DIR", "Save each plot here too."),
    plot_format: str = o.option("png", "png|svg"),
    frames: Path | None = o.option(
        None, "DIR|VIDEO", "Save all annotated frames, in a folder or as .mp4 or .avi."
    ),
    networks: list[str] | None = o.option(
        None, "NAME", "Show only this one. Repeatable.", "--network", "-n"
    ),
    conditions: list[str] | None = o.option(None, "clean,fog:3", "Show only these."),
    overwrite: o.Overwrite = False,
) -> None:
    """Write a result set's report, as one HTML file that opens offline."""
    opened, job = harness.load(result), job_for("report", (), options)
    page = harness.report(
        opened,
        out,
        baseline=baseline,
        history=history,
        budget_ms=job.budget_ms,
        max_false_per_frame=job.max_false_per_frame,
        tolerances=job.tolerances,
        plots=plots,
        plot_format=plot_format,
        limits=limits,
        real=real,
        simulated=simulated,
        networks=networks,
        conditions=conditions,
        overwrite=overwrite,
        **driving,
    )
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
    echo(f"Wrote {', '.join(str(path) for path in (page, plots, frames) if path)}")
