from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.cli import options as o
from harness.training.recipe import RCNN_DEPTHS, Recipe


def train(
    family: Annotated[
        str | None,
        Argument(help="Simulated classes: signs, eyebots or objects. Without --data, signs."),
    ] = None,
    width: Annotated[float, Option(help="MobileNet's width multiplier.")] = Recipe.width,
    resolution: Annotated[
        str, Option(metavar="WxH", help="The network's input.")
    ] = Recipe.resolution,
    architecture: Annotated[
        str,
        Option(
            metavar="NAME",
            help="ssd (MobileNet-v1), ssdlite (v2), faster-rcnn-18 or faster-rcnn-50.",
        ),
    ] = Recipe.architecture,
    data: Annotated[
        str | None,
        Option(metavar="SOURCE", help="Labelled photos: alone, or mixed with the family."),
    ] = None,
    images: Annotated[str | None, Option(metavar="DIR", help="Where their images are.")] = None,
    start: Annotated[
        str, Option(metavar="identity|random|CHECKPOINT|timm/NAME", help="Weights to start from.")
    ] = Recipe.start,
    steps: Annotated[
        int, Option(help="A quarter as many again follow, against false detections.")
    ] = Recipe.steps,
    frames: Annotated[
        int, Option(help="Frames to simulate and draw, which crops are cut from.")
    ] = Recipe.frames,
    seed: Annotated[int, Option(min=0)] = Recipe.seed,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also the network's name. By default networks/FAMILY-WIDTH."),
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Train a detector. The same command resumes. Needs the train or the torch extra."""
    from harness.cli.progress import shown_progress

    recipe = Recipe(
        family, width, steps, frames, seed, architecture, resolution, data, images, start
    )
    with shown_progress() as progress:
        folder = harness.train(recipe, out, overwrite=overwrite, progress=progress)
    forms = ": card.json is the int8 form, beside float.json and onnx.json"
    echo(f"Wrote {folder}{'' if architecture in RCNN_DEPTHS else forms}.")
