"""The `compare` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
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
    where: list[str] | None = o.option(
        None, "person,height<80", "Score only this slice: classes, height, distance or visible."
    ),
    details: o.Details = False,
    format: Annotated[Format, Option()] = Format.terminal,
    out: Path | None = o.option(None, "FILE", "Write it to a file: .md, .json or .xml."),
    overwrite: o.Overwrite = False,
) -> None:
    """Say which of a result set's networks to ship and at what threshold, or judge B against A.

    Exits 1 on a regression, and 2 where accuracy is incomparable.
    """
    from harness.analysis.ranking import Ranking
    from harness.analysis.verdicts import Comparison
    from harness.reports import formats
    from harness.reports.choice import choice_page
    from harness.reports.comparison import verdict_page
    from harness.reports.overview import detail_tables
    from harness.reports.terminal import print_page

    if b and "latency_ms" in driving:
        raise InputError("--latency-ms is for one result set. Verdicts use measured latency.")
    if b and driving.keys() & {"speed", "stopping_m"}:
        raise InputError("--speed and --stopping-m are for one result set. Verdicts are by frame.")
    if b and "max_false_per_frame" in options:
        raise InputError("--max-false-per-frame is for one result set. Verdicts are as run.")
    job = job_for("compare", (), options)
    opened = [harness.load(path) for path in (a, b) if path]
    opened = [one.where(*where) for one in opened] if where else opened
    outcome: Ranking | Comparison
    if b:
        outcome = harness.compare(*opened, tolerances=job.tolerances)
        page, status = (
            verdict_page(outcome, every_row or details),
            outcome.exit_status(job.allow_incomparable),
        )
    else:
        outcome = harness.rank(
            opened[0],
            max_false_per_frame=job.max_false_per_frame,
            budget_ms=job.budget_ms,
            **driving,
        )
        page, status = choice_page(outcome, details), int(bool(outcome.result.broken))
        page.tables += detail_tables(outcome.result) if details else []
    page.lead += [f"Only this slice is scored: {opened[0].manifest.slice}."] if where else []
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
