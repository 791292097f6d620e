"""`harness.train`."""

from importlib.util import find_spec
from pathlib import Path

from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Writer
from harness.inference.card import CARD_FILE
from harness.metrics.scoring import Scoring
from harness.networks.saved_rcnn import RCNN_FILE, require_torch
from harness.runner.job import Job, PathLike, optional_path
from harness.runner.pipeline import Pipeline
from harness.runner.samples import each_frame_once
from harness.sources.catalog import open_all
from harness.training.examples import ClassIndex
from harness.training.recipe import RCNN_DEPTHS, Recipe, total_steps

_CHECKPOINT_FILE = "checkpoint.pt"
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
    inputs = [Path(path) for path in (recipe.data, recipe.images, recipe.start) if path]
    writer, name = Writer("train", inputs, overwrite), folder.resolve().name
    for file in (CARD_FILE, RCNN_FILE):
        writer.check(folder / file, ours=True, costly=True)
    # Beside a checkpoint, these are what an interrupted export left.
    resumed = (folder / _CHECKPOINT_FILE).exists()
    models = (f"{name}.tflite", f"{name}-float.tflite", f"{name}.onnx")
    for file in (*models, "float.json", "onnx.json"):
        writer.check(folder / file, ours=resumed)
    if recipe.architecture in RCNN_DEPTHS:
        _train_rcnn(recipe, folder, progress)
        (folder / CARD_FILE).unlink(missing_ok=True)
    else:
        _train_ssd(recipe, folder, progress)
        (folder / RCNN_FILE).unlink(missing_ok=True)
    return folder


def _train_rcnn(recipe: Recipe, folder: Path, progress: Progress) -> None:
    require_torch(f"--architecture {recipe.architecture}")
    from harness.training.rcnn_data import RcnnData

    sources = open_all([recipe.data or ""], optional_path(recipe.images))
    pipeline = Pipeline(Job(seed=recipe.seed), progress)
    samples = each_frame_once(sources, None, pipeline)
    classes = Scoring().scored(name for source in sources for name in source.classes)
    class_index = ClassIndex(tuple(classes.values()), Scoring())
    data = RcnnData.of(samples, class_index, recipe.size, pipeline)
    start = None if recipe.start == Recipe.start else recipe.start
    depth = RCNN_DEPTHS[recipe.architecture]
    data.train(depth, folder, recipe.steps, recipe.seed, start, progress)


def _train_ssd(recipe: Recipe, folder: Path, progress: Progress) -> None:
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
        folder / _CHECKPOINT_FILE,
        lambda step, _: progress("Training", step, total_steps(recipe)),
    )
    progress("Exporting", 0, 1)
    export(model, recipe, stream, folder, folder.resolve().name)
    progress("Exporting", 1, 1)
