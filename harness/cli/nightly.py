from typer import Exit

import harness
from harness.cli import options as o


@o.job_options()
def nightly(options: o.Options) -> None:
    """Run, compare with the baseline, add to the history and write the report.

    The job is that of eyechart.toml, or else the baseline's. The first run makes the baseline.
    """
    from harness.cli.progress import shown_progress
    from harness.reports.comparison import steps_table, verdict_page
    from harness.reports.overview import Page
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
