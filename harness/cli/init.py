from typer import echo

import harness
from harness.cli import options as o


@o.job_options(project=False)
def init(options: o.Options, overwrite: o.Overwrite = False) -> None:
    """Set up this folder: write eyechart.toml, a test and a GitHub workflow.

    With no source or network, it looks for a data set and a model here.
    """
    project, *others = harness.init(overwrite=overwrite, **options)
    echo(f"Wrote {project}:\n\n{project.read_text('utf-8')}")
    echo(f"Wrote {' and '.join(map(str, others))}.")
    echo("Next, run `eyechart nightly` to make the baseline, and commit results/baseline.")
