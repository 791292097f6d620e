"""The commands that run networks and keep the results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.progress import shown_progress
from harness.runner.job import SCORING, options_in

cache = Typer(help="Show or clear the cache of finished work.", no_args_is_help=True)


@o.job_options()
def run(
    options: o.Options,
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
    details: o.Details = False,
) -> None:
    """Run networks over scenes and conditions. With no source, the `quick` suite."""
    from harness.core.workers import start_workers

    start_workers(job_for("run", (), options).workers, "harness.runner.units")
    with shown_progress() as progress:
        result = harness.run(out=out, overwrite=overwrite, progress=progress, **options)
    from harness.reports.terminal import print_result

    print_result(result, details)
    if result.broken:
        raise Exit(1)


@o.job_options(*options_in(SCORING), with_own=True)
def score(
    options: o.Options,
    truth: Annotated[
        Path, Argument(help="COCO truth, or a result set to score again at --confidence.")
    ],
    detections: Path | None = Argument(None, help="A COCO results file."),
    name: str | None = o.option(
        None, None, "What to call the detector. By default its file's name."
    ),
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
    details: o.Details = False,
) -> None:
    """Score another tool's detections. Needs no images."""
    from harness.reports.terminal import print_result

    del options["details"]
    print_result(harness.score(**options), details)


@o.job_options(project=False)
def init(options: o.Options, overwrite: o.Overwrite = False) -> None:
    """Set up this folder: write eyechart.toml, a test and a GitHub workflow.

    With no source or network, it looks for a data set and a model here.
    """
    project, *others = harness.init(overwrite=overwrite, **options)
    echo(f"Wrote {project}:\n\n{project.read_text('utf-8')}")
    echo(f"Wrote {' and '.join(map(str, others))}.")
    echo("Next, run `eyechart nightly` to make the baseline, and commit results/baseline.")


@o.job_options()
def nightly(options: o.Options) -> None:
    """Run, compare with the baseline, add to the history and write the report.

    The job is that of eyechart.toml, or else the baseline's. The first run makes the baseline.
    """
    from harness.reports.comparison import steps_table, verdict_page
    from harness.reports.tables import Page
    from harness.reports.terminal import print_page, print_result

    with shown_progress() as progress:
        night = harness.nightly(progress=progress, **options)
    if night.comparison:
        page = verdict_page(night.comparison)
        page.conclusions += night.result.manifest.notes
    else:
        print_result(night.result)
        made = f"This run is now the baseline, in {night.job.results / 'baseline'}."
        page = Page([], ["There is still no baseline." if night.result.broken else made])
    page.tables += [steps_table(night.steps)] if len(night.steps) else []
    page.conclusions.append(f"Report: {night.report}")
    print_page(page)
    raise Exit(night.exit_status())


@o.job_options("results")
def promote(
    options: o.Options,
    result: Path | None = Argument(None, help="A result set. By default the latest nightly run."),
) -> None:
    """Make a result set the baseline. The old one is kept."""
    results = job_for("promote", (), options).results
    kept = harness.promote(result, results=results)
    echo(f"Wrote {results / 'baseline'}." + (f" The old baseline is in {kept}." if kept else ""))


@cache.command()
def info() -> None:
    """Show where the cache is, and its size."""
    from harness.core.cache import Cache, cache_folder, cache_limit

    used = Cache(cache_folder()).size()
    echo(f"{cache_folder()}: {used / 1e6:.1f} MB of {cache_limit() / 1e6:.0f} MB")


@cache.command()
def clear() -> None:
    """Empty the cache."""
    from harness.core.cache import Cache, cache_folder

    Cache(cache_folder()).clear()
    echo(f"Cleared {cache_folder()}")


COMMANDS: list[o.Command] = [run, score, init, nightly, promote]
