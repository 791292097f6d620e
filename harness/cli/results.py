"""The commands that read finished result sets."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.progress import shown_progress
from harness.core.errors import InputError
from harness.core.writer import Form, Writer
from harness.runner.job import GATE, options_in


class Format(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    json = "json"
    junit = "junit"


_BY_SUFFIX = {".md": Format.markdown, ".json": Format.json, ".xml": Format.junit}


@o.job_options(*options_in(GATE))
@o.replay_options
def compare(
    options: o.Options,
    driving: o.Options,
    a: Annotated[Path, Argument(help="A result set; with B, the baseline.")],
    b: Path | None = Argument(None, help="The result set to judge against A."),
    every_row: bool = o.option(
        False, None, "Show conditions and classes that did not move, too.", "--all"
    ),
    format: Annotated[Format, Option()] = Format.terminal,
    out: Path | None = o.option(None, "FILE", "Write it to a file: .md, .json or .xml."),
    overwrite: o.Overwrite = False,
) -> None:
    """Put one result set's networks side by side, or judge B against A.

    Exits 1 on a regression, and 2 where accuracy is incomparable.
    """
    from harness.analysis.ranking import Ranking
    from harness.analysis.verdicts import Comparison
    from harness.reports import formats
    from harness.reports.choice import choice_page
    from harness.reports.comparison import verdict_page
    from harness.reports.terminal import print_page

    if b and "latency_ms" in driving:
        raise InputError("--latency-ms is for one result set. Verdicts use measured latency.")
    if b and driving.keys() & {"speed", "stopping_m"}:
        raise InputError("--speed and --stopping-m are for one result set. Verdicts are by frame.")
    job = job_for("compare", (), options)
    outcome: Ranking | Comparison
    if b:
        outcome = harness.compare(a, b, tolerances=job.tolerances)
        page, status = verdict_page(outcome, every_row), outcome.exit_status(job.allow_incomparable)
    else:
        outcome = harness.rank(a, budget_ms=job.budget_ms, **driving)
        page, status = choice_page(outcome), int(bool(outcome.result.broken))
    if out and format == Format.terminal:
        if out.suffix.lower() not in _BY_SUFFIX:
            raise InputError(f"--out {out}: end it in .md, .json or .xml, or give --format.")
        format = _BY_SUFFIX[out.suffix.lower()]
    writers = {
        Format.markdown: lambda: formats.as_markdown(page),
        Format.json: lambda: formats.as_json(outcome),
        Format.junit: lambda: formats.as_junit(outcome, job.allow_incomparable),
    }
    if out:
        form = Form.JSON if format == Format.json else Form.MARKUP
        Writer("compare", [a, b or a], overwrite).write(out, writers[format]().encode(), form)
    if out or format == Format.terminal:
        print_page(page)
    else:
        echo(writers[format](), nl=False)
    raise Exit(status)


@o.job_options("tolerances", "budget_ms")
@o.replay_options
def report(
    options: o.Options,
    driving: o.Options,
    result: Annotated[Path, Argument(help="A result set.")],
    out: Path | None = o.option(None, "FILE", "By default report.html in the result set."),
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
        None, "NAME", "With --frames: only this one. Repeatable.", "--network", "-n"
    ),
    conditions: list[str] | None = o.option(None, "clean,fog:3", "With --frames: only these."),
    overwrite: o.Overwrite = False,
) -> None:
    """Write a result set's report, as one HTML file that opens offline."""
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
        tolerances=job.tolerances,
        plots=plots,
        plot_format=plot_format,
        limits=limits,
        real=real,
        simulated=simulated,
        overwrite=overwrite,
        **driving,
    )
    echo(f"Wrote {', '.join(str(path) for path in (page, plots, frames) if path)}")


@o.replay_options
def replay(
    driving: o.Options,
    result: Annotated[Path, Argument(help="A result set, such as one of the `drive` suite.")],
    out: Path | None = o.option(None, "FILE", "Write each object's confirmation, as CSV."),
    overwrite: o.Overwrite = False,
) -> None:
    """Replay a result set at each network's own frame rate.

    Answers come late, and frames that arrive while a network is busy are lost.
    """
    from harness.reports.choice import replay_page
    from harness.reports.terminal import print_page
    from harness.store.tables import write_csv

    played = harness.replay(result, **driving)
    if out:
        write_csv(played.objects, out, Writer("replay", [result], overwrite))
    print_page(replay_page(played))


def realism(
    simulated: Annotated[Path, Argument(help="A result set, such as one of `close-ups`.")],
    real: Annotated[Path, Argument(help="The same networks and conditions on photos.")],
    out: Path | None = o.option(None, "FILE", "Write every cell, as CSV."),
    overwrite: o.Overwrite = False,
) -> None:
    """Show how well a simulated result set predicts a real one."""
    from harness.reports.choice import realism_page
    from harness.reports.terminal import print_page
    from harness.store.tables import write_csv

    found = harness.realism(simulated, real)
    if out:
        write_csv(found.cells, out, Writer("realism", [simulated, real], overwrite))
    print_page(realism_page(found))


COMMANDS: list[o.Command] = [compare, report, replay, realism]
