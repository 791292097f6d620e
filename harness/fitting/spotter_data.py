"""Collects the pictures that spotters learn from, and trains one for each set of classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from harness.alert.auxiliary import CELL_PIXELS, COLUMNS, ROWS, Band, Spotter
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.spool import Spool
from harness.fitting.convnet import as_tflite
from harness.fitting.spotter import SHAPES, Objects, band_for, train_spotter
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample, thinned, units_of
from harness.runner.units import FrameView, Hook
from harness.training.augment import camera_faults
from harness.training.examples import ClassIndex

# Raised whenever training changes, so that a spotter from before is not reused.
_VERSION = 1
_EPOCHS = 12
_MOST_PICTURES = 60_000
_PICTURES_FOR_BANDS = 800
_SIZE = 2 * CELL_PIXELS * COLUMNS, 2 * CELL_PIXELS * ROWS
_FAULTY_SHARE, _ZOOMED_SHARE, _MOST_ZOOM = 0.5, 0.25, 2.2
_HORIZON = 0.45


def _objects_in(class_index: ClassIndex, view: FrameView) -> Array:
    """Rows of x and y in normalised coordinates, and whether the object counts."""
    truth = class_index.truth(view.frame)
    centres = (truth[:, :2] + truth[:, 2:4]) / 2 / view.image.shape[1::-1]
    return np.column_stack([centres, 1 - truth[:, 4]])


def _only_objects(class_indices: Sequence[ClassIndex], view: FrameView) -> dict[str, Array]:
    return {str(number): _objects_in(one, view) for number, one in enumerate(class_indices)}


def _example(class_indices: Sequence[ClassIndex], band: Band, view: FrameView) -> dict[str, Array]:
    """With a real camera's faults and nearer objects, so that it is of use beyond these frames."""
    image, objects = cv2.resize(view.image, _SIZE), _only_objects(class_indices, view)
    # By the pixels, so that it does not depend on how the work is cut up.
    rng = np.random.default_rng(int(image[::7, ::7].sum()))
    # An object that is too small to count would count once it was enlarged.
    if rng.random() < _ZOOMED_SHARE and not any(box.ignore for box in view.frame.info.truth):
        zoom, about = rng.uniform(1, _MOST_ZOOM), np.array([rng.random(), _HORIZON])
        shift = about * (1 - zoom)
        image = cv2.warpAffine(image, np.column_stack([zoom * np.eye(2), shift * _SIZE]), _SIZE)
        for name, rows in objects.items():
            rows[:, :2] = rows[:, :2] * zoom + shift
            objects[name] = rows[(abs(rows[:, :2] - 0.5) <= 0.5).all(axis=1)]
    image = camera_faults(image, rng) if rng.random() < _FAULTY_SHARE else image
    return {"pixels": band.of(image)[None]} | objects


def _joined(objects: Sequence[Array]) -> Objects:
    rows = np.concatenate(objects)
    pictures = np.repeat(np.arange(len(objects)), [*map(len, objects)])
    return Objects(pictures, rows[:, :2], rows[:, 2] == 1)


def _bands(
    samples: Sequence[Sample], class_indices: Sequence[ClassIndex], pipeline: Pipeline
) -> list[Band]:
    clean, seed = [replace(one, variants=(Variant(),)) for one in samples], pipeline.job.seed
    hook = Hook(partial(_only_objects, class_indices))
    units = units_of(thinned(clean, _PICTURES_FOR_BANDS, seed), hook, seed)
    rows = [row for result in pipeline.run(units) for row in result.features]
    return [band_for(_joined([row[name] for row in rows])) for name in rows[0]]


def _train(
    samples: Sequence[Sample], wanted: Mapping[str, ClassIndex], pipeline: Pipeline
) -> Iterable[Spotter]:
    class_indices, seed = list(wanted.values()), pipeline.job.seed
    bands = _bands(samples, class_indices, pipeline)
    whole = Band(min(band.top for band in bands), max(band.bottom for band in bands))
    units = units_of(samples, Hook(partial(_example, class_indices, whole)), seed)
    spool, objects = Spool(), list[list[Array]]()
    for result in pipeline.run(units, "Frames for the spotter"):
        for pixels, *own in (row.values() for row in result.features):
            spool.append(pixels)
            objects.append(own)
    on_step = partial(pipeline.progress, "Training the spotter")
    for key, band, own_objects in zip(wanted, bands, zip(*objects, strict=True), strict=True):
        pixels = spool.rows()[:, slice(*(CELL_PIXELS * (row - whole.top) for row in band))]
        with threadpool_limits(1):  # the matrices are too small to share between threads
            layers = train_spotter(pixels, _joined(own_objects), band, _EPOCHS, seed, on_step)
        yield Spotter(as_tflite(SHAPES, layers, *pixels.shape[1:3]), band, key)


def spotters_for(
    class_indices: Sequence[ClassIndex],
    samples: Sequence[Sample],
    earlier: Iterable[Spotter],
    pipeline: Pipeline,
) -> list[Spotter]:
    """One of `earlier` that had this very training is kept: a spotter needs no detector."""
    seed = pipeline.job.seed
    samples = thinned(samples, _MOST_PICTURES, seed)
    pictures = digest(
        *(
            (one.clip.content_key(), one.places, [(str(v), v.version) for v in one.variants])
            for one in samples
        )
    )
    keys = [digest(_VERSION, seed, pictures, one.meaning) for one in class_indices]
    spotters = {spotter.training_key: spotter for spotter in earlier}
    wanted = {key: one for key, one in zip(keys, class_indices, strict=True) if key not in spotters}
    if wanted:
        spotters |= zip(wanted, _train(samples, wanted, pipeline), strict=True)
    return [spotters[key] for key in keys]
