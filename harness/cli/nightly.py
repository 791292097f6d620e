from pathlib import Path

from typer import Exit

import harness
from harness.cli import options as o


def nightly(
    sources: o.Sources = None,
    networks: o.Networks = None,
    labels: o.Labels = None,
    images: o.Images = None,
    classes: o.Classes = None,
    renames: o.Renames = None,
    conditions: o.Conditions = None,
    confidence: o.Confidence = None,
    partial_labels: o.PartialLabels = False,
    tolerances: o.Tolerances = None,
    budget_ms: o.Budget = 200,
    allow_incomparable: o.AllowIncomparable = False,
    no_latency: o.NoLatency = False,
    no_cache: o.NoCache = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    results: o.Results = Path("results"),
) -> None:
    """Run, compare with the baseline, add to the history and write the report.

    With no source, it runs the baseline's. The first run makes the baseline.
    """
    from harness.cli.progress import shown_progress
    from harness.reports.comparison import steps_table, verdict_page
    from harness.reports.overview import Page
    from harness.reports.terminal import print_page, print_result

    with shown_progress() as progress:
        night = harness.nightly(
            *sources or (),
            networks=networks,
            labels=labels,
            images=images,
            classes=classes,
            map=renames,
            conditions=conditions,
            confidence=confidence,
            partial_labels=partial_labels,
            tolerances=tolerances,
            budget_ms=budget_ms,
            latency=not no_latency,
            cache=not no_cache,
            workers=workers,
            scheduler=scheduler,
            results=results,
            progress=progress,
        )
    if night.comparison:
        page = verdict_page(night.comparison)
    else:
        print_result(night.result)
        page = Page(
            [],
            [
                "There is still no baseline."
                if night.result.broken
                else f"This run is now the baseline, in {results / 'baseline'}."
            ],
        )
    steps = [steps_table(night.steps)] if len(night.steps) else []
    print_page(Page([*page.tables, *steps], [*page.conclusions, f"Report: {night.report}"]))
    raise Exit(night.exit_status(allow_incomparable))
