from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.cli import options as o
from harness.training.recipe import Recipe


def train(
    family: Annotated[
        str, Argument(help="The classes to learn: signs or eyebots.")
    ] = Recipe.family,
    width: Annotated[float, Option(help="MobileNet's width multiplier.")] = Recipe.width,
    steps: Annotated[
        int, Option(help="Training steps. A quarter as many follow, against false detections.")
    ] = Recipe.steps,
    frames: Annotated[
        int, Option(help="Frames to draw, which crops are cut from.")
    ] = Recipe.frames,
    seed: Annotated[int, Option(min=0)] = Recipe.seed,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default networks/FAMILY-WIDTH.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Train a MobileNet SSD and export it. The same command resumes. Needs the train extra."""
    from harness.cli.progress import shown_progress

    with shown_progress() as progress:
        folder = harness.train(
            Recipe(family, width, steps, frames, seed), out, overwrite=overwrite, progress=progress
        )
    echo(f"Wrote {folder}. Give it an alert with: eyechart alert fit --network {folder}")
