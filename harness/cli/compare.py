from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.replay import Confirm, Speed, Stopping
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
def compare(
    options: o.Options,
    a: Annotated[Path, Argument(help="A result set; with B, the baseline.")],
    b: Annotated[Path | None, Argument(help="The result set to judge against A.")] = None,
    latency_ms: o.TypedLatency = None,
    speed: Speed = None,
    stopping_m: Stopping = None,
    confirm: Confirm = 2,
    every_row: Annotated[
        bool, Option("--all", help="Show conditions and classes that did not move, too.")
    ] = False,
    format: Annotated[Format, Option()] = Format.terminal,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write it to a file: .md, .json or .xml.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Put one result set's networks side by side, or judge B against A.

    Exits 1 on a regression, and 2 where accuracy is incomparable.
    """
    from harness.analysis.ranking import Ranking
    from harness.reports import formats
    from harness.reports.comparison import verdict_page
    from harness.reports.replay import choice_page
    from harness.reports.terminal import print_page

    if b and latency_ms:
        raise InputError("--latency-ms is for one result set. Verdicts use measured latency.")
    if b and (speed is not None or stopping_m is not None):
        raise InputError("--speed and --stopping-m are for one result set. Verdicts are by frame.")
    job = job_for("compare", (), options)
    outcome = (
        harness.compare(a, b, tolerances=job.tolerances)
        if b
        else harness.rank(
            a,
            budget_ms=job.budget_ms,
            latency_ms=latency_ms,
            speed=speed,
            stopping_m=stopping_m,
            confirm=confirm,
        )
    )
    if isinstance(outcome, Ranking):
        page, status = choice_page(outcome), int(bool(outcome.result.broken))
    else:
        page, status = verdict_page(outcome, every_row), outcome.exit_status(job.allow_incomparable)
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
