from typer import Exit

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.head_start import start_workers


@o.job_options()
def run(options: o.Options, out: o.ResultFolder = None, overwrite: o.Overwrite = False) -> None:
    """Run networks over scenes and conditions. With no source, the `quick` suite."""
    start_workers(job_for("run", (), options).workers)
    from harness.cli.progress import shown_progress

    with shown_progress() as progress:
        result = harness.run(out=out, overwrite=overwrite, progress=progress, **options)
    from harness.reports.terminal import print_result

    print_result(result)
    if result.broken:
        raise Exit(1)
