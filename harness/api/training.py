"""`harness.train`."""

from importlib.util import find_spec
from pathlib import Path

from harness.api.arguments import PathLike
from harness.detectors.card import CARD_FILE
from harness.errors import InputError
from harness.runner.progress import Progress, silent
from harness.training.recipe import Recipe
from harness.training.schedule import total_steps

_NEEDED = ("torch", "litert_torch", "ai_edge_quantizer", "onnxscript")


def train(
    recipe: Recipe,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Trains and exports a network, named after its folder. A checkpoint there is resumed."""
    folder = Path(out or Path("networks", recipe.name))
    if (folder / CARD_FILE).exists() and not overwrite:
        raise InputError(
            f"{folder} already holds a network. Give another --out, or add --overwrite."
        )
    if not all(map(find_spec, _NEEDED)):
        raise InputError(
            'training needs the train extra. In the project\'s folder, run: pip install ".[train]"'
        )
    from harness.training.export import export
    from harness.training.fit import fit
    from harness.training.stream import CropStream

    progress("Making frames", 0, 1)
    stream = CropStream(recipe)
    progress("Making frames", 1, 1)
    model = fit(
        recipe,
        stream,
        folder / "checkpoint.pt",
        lambda step, _: progress("Training", step, total_steps(recipe.steps)),
    )
    progress("Exporting", 0, 1)
    export(model, recipe, stream, folder, folder.resolve().name)
    progress("Exporting", 1, 1)
    return folder
