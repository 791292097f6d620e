from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer, echo

from harness.api.project import job_for
from harness.cli import options as o

eyesim = Typer(help="Export scenes for EyeSim, or check an installation.", no_args_is_help=True)
Folder = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]


@eyesim.command()
@o.job_options("sources")
def export(options: o.Options, out: Folder = Path("eyesim-scene")) -> None:
    """Write the scene that `run --simulator eyesim` needs for the same sources."""
    from harness.api.eyesim import export_eyesim

    echo(
        f"Wrote {export_eyesim(*job_for('eyesim', (), options).names, out=out)}. Load it in EyeSim."
    )


@eyesim.command()
def check(
    out: Folder = Path("eyesim-check"),
    port: Annotated[int, Option(min=1, max=65535, help="EyeSim's port.")] = 34721,
    fov: Annotated[float, Option(min=10, max=150, help="The expected vertical view.")] = 60,
) -> None:
    """Write a test scene and, once EyeSim has it loaded, measure the camera and the angles."""
    from harness.api.eyesim import OVERLAY_FILE, check_eyesim

    findings = check_eyesim(out, port=port, fov=fov)
    for subject, ok, detail in findings:
        echo(f"{'ok' if ok else 'DIFFERS':<9}{subject:<16}{detail}")
    echo(f"Wrote {out / OVERLAY_FILE}. Each box should sit on its object.")
    if not all(finding.ok for finding in findings):
        raise Exit(1)
