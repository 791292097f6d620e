"""`harness.train`."""

from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from harness.conditions.variants import by_condition
from harness.core.errors import InputError
from harness.core.files import write_json
from harness.core.progress import Progress, silent
from harness.core.workers import supervised
from harness.core.writer import Writer
from harness.inference.card import CARD_FILE
from harness.networks.catalog import load_networks
from harness.networks.saved_rcnn import RCNN_FILE, require_torch
from harness.networks.trained_frames import TRAINED_FRAMES_FILE, write_trained_frames
from harness.reports.training import held_out_figures
from harness.runner.job import Job, PathLike
from harness.runner.pipeline import Pipeline
from harness.runner.plan import Plan
from harness.runner.samples import each_frame_once
from harness.runner.tables import assemble, new_manifest
from harness.store.tables import write_csv
from harness.training.data import TrainingData
from harness.training.recipe import RCNN_DEPTHS, Recipe, total_steps

_CHECKPOINT_FILE, _HELD_OUT_FILE = "checkpoint.pt", "held-out.csv"
_NEEDED = ("torch", "litert_torch", "ai_edge_quantizer", "onnxscript")


class Trained(NamedTuple):
    folder: Path  # the network's, or that which holds one for each width
    networks: list[Path]
    held_out: pd.DataFrame | None


def _model_files(folder: Path) -> list[str]:
    name = folder.resolve().name
    return [f"{name}.tflite", f"{name}-float.tflite", f"{name}.onnx"]


def _folders(recipe: Recipe, out: PathLike | None) -> tuple[Path, list[Path]]:
    usual = [Path("networks", replace(recipe, width=width).name) for width in recipe.widths]
    if len(usual) == 1:
        return Path(out or usual[0]), [Path(out or usual[0])]
    if out is None:
        return usual[0].parent, usual
    return Path(out), [Path(out, f"{Path(out).resolve().name}-{one}") for one in recipe.widths]


def _check(writer: Writer, folder: Path) -> None:
    for file in (CARD_FILE, RCNN_FILE):
        writer.check(folder / file, ours=True, costly=True)
    # Beside a checkpoint, these are what an interrupted export left.
    resumed = (folder / _CHECKPOINT_FILE).exists()
    for file in (*_model_files(folder), "float.json", "onnx.json", _HELD_OUT_FILE):
        writer.check(folder / file, ours=resumed)


def _train_rcnn(recipe: Recipe, data: TrainingData, folder: Path, pipeline: Pipeline) -> None:
    from harness.training.rcnn_data import RcnnData

    samples = each_frame_once(data.sources, data.variants, pipeline)
    frames = RcnnData.of(samples, data.class_index, recipe.size, pipeline)
    start = None if recipe.start == Recipe.start else recipe.start
    depth = RCNN_DEPTHS[recipe.architecture]
    frames.train(depth, folder, recipe.steps, recipe.seed, start, pipeline.progress)
    (folder / CARD_FILE).unlink(missing_ok=True)


def _train_ssds(
    recipe: Recipe, data: TrainingData, folders: list[Path], progress: Progress
) -> None:
    from harness.training.export import export
    from harness.training.fit import fit
    from harness.training.stream import CropStream

    progress("Making frames", 0, 1)
    stream = CropStream(recipe, data)
    progress("Making frames", 1, 1)
    checkpoints = [folder / _CHECKPOINT_FILE for folder in folders]
    models = fit(
        recipe, stream, checkpoints, lambda n: progress("Training", n, total_steps(recipe))
    )
    cards = []
    for done, (model, width, folder) in enumerate(zip(models, recipe.widths, folders, strict=True)):
        progress("Exporting", done, len(folders))
        cards.append(export(model, width, recipe, stream, folder))
    # Last, since a card marks its folder as finished, and the same command would then not resume.
    for folder, card in zip(folders, cards, strict=True):
        write_json(folder / CARD_FILE, asdict(card))
        (folder / RCNN_FILE).unlink(missing_ok=True)
    progress("Exporting", len(folders), len(folders))


def _test(data: TrainingData, folders: list[Path], pipeline: Pipeline) -> pd.DataFrame:
    """Clean, and under the middle severity of each condition that was trained on."""
    networks = load_networks([folder.absolute() for folder in folders], (), False)
    middle = tuple(own[len(own) // 2] for own in by_condition(data.variants))
    variants = {source.name: middle for source in data.held_out}
    plan = Plan(pipeline.job, data.class_index.scoring, data.held_out, variants, networks, [])
    with supervised(plan.runs_user_code):
        units = plan.units(pipeline.executor.slots)
        results = list(pipeline.features(units, "Held-out frames"))
    figures = held_out_figures(assemble(new_manifest(plan.scoring), networks, {}, units, results))
    for folder, network in zip(folders, networks, strict=True):
        own = figures[figures["network"] == network.name]
        write_csv(own, folder / _HELD_OUT_FILE, Writer("train"))
    return figures


def train_networks(
    recipe: Recipe, out: PathLike | None, overwrite: bool, progress: Progress
) -> Trained:
    parent, folders = _folders(recipe, out)
    inputs = [Path(path) for path in (recipe.data, recipe.images, recipe.start) if path]
    for folder in folders:
        _check(Writer("train", inputs, overwrite), folder)
    if is_rcnn := recipe.architecture in RCNN_DEPTHS:
        require_torch(f"--architecture {recipe.architecture}")
    elif not all(map(find_spec, _NEEDED)):
        raise InputError(
            'training needs the train extra. In the project\'s folder, run: pip install ".[train]"'
        )
    pipeline = Pipeline(Job(seed=recipe.seed), progress)
    data = TrainingData.of(recipe, pipeline)
    if is_rcnn:
        _train_rcnn(recipe, data, parent, pipeline)
    else:
        _train_ssds(recipe, data, folders, progress)
    for folder in folders:
        for outdated in (TRAINED_FRAMES_FILE, _HELD_OUT_FILE):
            (folder / outdated).unlink(missing_ok=True)
        if data.frame_keys:
            models = [RCNN_FILE] if is_rcnn else _model_files(folder)
            write_trained_frames(folder, models, data.frame_keys)
    return Trained(parent, folders, _test(data, folders, pipeline) if data.held_out else None)


def train(
    recipe: Recipe,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Trains and exports a network, named after its folder. A checkpoint there is resumed.

    With several widths, the folder holds one for each. Each network's figures on the frames that
    were held out are in its `held-out.csv`.
    """
    return train_networks(recipe, out, overwrite, progress).folder
