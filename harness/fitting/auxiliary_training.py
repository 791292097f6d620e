"""Collects training data for an alert's auxiliary networks, and trains them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from harness.alert.auxiliary import (
    CELL_PIXELS,
    CROP_SIDE,
    MOST_BOXES,
    AuxiliaryNetworks,
    Band,
    Spotter,
    Verifier,
    crop,
)
from harness.conditions.variants import Variant
from harness.core.boxes import Array, area, intersection, iou
from harness.core.frames import Frame
from harness.core.spool import Spool
from harness.fitting.auxiliary_networks import (
    SHAPES,
    Objects,
    band_for,
    train_spotter,
    train_verifier,
    verifier_shapes,
)
from harness.fitting.convnet import as_tflite
from harness.metrics.matching import MATCH_IOU
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample, thinned, units_of
from harness.runner.units import FrameView, Hook
from harness.training.examples import REGION, ClassIndex

_EPOCHS = 12
_MOST_PICTURES = 80_000
_PICTURES_FOR_BANDS = 800
_CROPS_A_PICTURE = 4
_PICTURES_A_DETECTION = 2  # running a detector costs more than all else here


@dataclass(frozen=True)
class Family:
    """Networks with the same classes, which can share their auxiliary networks."""

    networks: tuple[str, ...]
    class_index: ClassIndex

    def crops(self, truth: Array, view: FrameView, turn: int) -> Iterator[tuple[Array, int]]:
        """One network's likeliest boxes, each with what it really holds."""
        found, keys = view.detect(self.networks[turn % len(self.networks)]), self.class_index.keys
        objects, regions = truth[truth[:, 5] != REGION], truth[truth[:, 5] == REGION, :4]
        for box, label in zip(found.boxes[:_CROPS_A_PICTURE], found.labels, strict=False):
            overlaps = iou(box[None], objects[:, :4])
            if overlaps.max(initial=0) >= MATCH_IOU:
                actual = int(objects[overlaps.argmax(), 5])
                answer = int(label) if keys[label] == keys[actual] else actual
                yield crop(view.image, box.tolist()), answer
            elif (intersection(box[None], regions) >= MATCH_IOU * area(box)).any():
                continue  # nobody has said what is there
            elif overlaps.any() or not self.class_index.scoring.partial_labels:
                yield crop(view.image, box.tolist()), len(keys)


def families_of(networks: Sequence[Network], scoring: Scoring) -> list[Family]:
    by_classes = defaultdict(list)
    for network in networks:
        by_classes[network.classes].append(network.name)
    return [Family(tuple(own), ClassIndex(classes, scoring)) for classes, own in by_classes.items()]


def _objects_in(frame: Frame, truth: Array) -> Array:
    centres = (truth[:, :2] + truth[:, 2:4]) / 2 / frame.image.shape[1::-1]
    return np.column_stack([centres, 1 - truth[:, 4]])


def _joined(objects: Sequence[Array]) -> Objects:
    rows = np.concatenate(objects)
    pictures = np.repeat(np.arange(len(objects)), [*map(len, objects)])
    return Objects(pictures, rows[:, :2], rows[:, 2] == 1)


def _only_objects(families: Sequence[Family], view: FrameView) -> dict[str, Array]:
    """For each family, rows of x and y in normalised coordinates, and whether the object counts."""
    truths = (family.class_index.truth(view.frame) for family in families)
    return {
        f"objects {index}": _objects_in(view.frame, truth) for index, truth in enumerate(truths)
    }


def _example(families: Sequence[Family], band: Band, view: FrameView) -> dict[str, Array]:
    # By the pixels, so that it does not depend on how the work is cut up.
    turn, rest = divmod(int(view.image[::7, ::7].sum()), _PICTURES_A_DETECTION)
    example = {"pixels": band.of(view.image)[None]} | _only_objects(families, view)
    for index, family in enumerate(families):
        crops = [] if rest else list(family.crops(family.class_index.truth(view.frame), view, turn))
        pixels = np.array([pixels for pixels, _ in crops], np.uint8)
        example[f"crops {index}"] = pixels.reshape(-1, CROP_SIDE, CROP_SIDE, 3)
        example[f"answers {index}"] = np.array([answer for _, answer in crops], int)
    return example


@dataclass(frozen=True)
class AuxiliaryTrainingSet:
    """For one family."""

    classes: int
    band: Band
    pixels: Array
    objects: Objects
    crops: Array
    answers: Array

    def train(self, seed: int, on_step: Callable[[int, int], None]) -> AuxiliaryNetworks:
        pictures, crops = np.arange(len(self.pixels)), np.arange(len(self.crops))
        # The matrices are too small to share between threads.
        with threadpool_limits(1):
            spotter = train_spotter(
                self.pixels, pictures, self.objects, self.band, _EPOCHS, seed, on_step
            )
            verifier = train_verifier(self.crops, self.answers, crops, self.classes, seed)
        crop_column = MOST_BOXES * CROP_SIDE, CROP_SIDE
        return AuxiliaryNetworks(
            Spotter(as_tflite(SHAPES, spotter, *self.pixels.shape[1:3]), self.band),
            Verifier(as_tflite(verifier_shapes(self.classes), verifier, *crop_column)),
        )


def _bands(samples: Sequence[Sample], families: Sequence[Family], pipeline: Pipeline) -> list[Band]:
    clean, seed = [replace(one, variants=(Variant(),)) for one in samples], pipeline.job.seed
    units = units_of(
        thinned(clean, _PICTURES_FOR_BANDS, seed), Hook(partial(_only_objects, families)), seed
    )
    rows = [row for result in pipeline.run(units) for row in result.features]
    return [band_for(_joined([row[name] for row in rows])) for name in rows[0]]


def collect_training_sets(
    samples: Sequence[Sample], networks: Sequence[Network], scoring: Scoring, pipeline: Pipeline
) -> Iterator[tuple[Family, AuxiliaryTrainingSet]]:
    families, seed = families_of(networks, scoring), pipeline.job.seed
    bands = _bands(samples, families, pipeline)
    whole = Band(min(band.top for band in bands), max(band.bottom for band in bands))
    samples = thinned(samples, _MOST_PICTURES, seed)
    units = units_of(samples, Hook(partial(_example, families, whole)), seed, networks)
    spools, columns = defaultdict[str, Spool](Spool), defaultdict[str, list[Array]](list)
    for result in pipeline.features(units, "Frames to learn from"):
        for row in result.features:
            for name, values in row.items():
                (spools if values.ndim == 4 else columns)[name].append(values)  # pixels go to disk
    for index, (family, band) in enumerate(zip(families, bands, strict=True)):
        rows = slice(*(CELL_PIXELS * (row - whole.top) for row in band))
        answers = columns[f"answers {index}"]
        yield (
            family,
            AuxiliaryTrainingSet(
                len(family.class_index.classes),
                band,
                spools["pixels"].rows()[:, rows],
                _joined(columns[f"objects {index}"]),
                spools[f"crops {index}"].rows(),
                np.concatenate(answers),
            ),
        )


def train_auxiliary(
    samples: Sequence[Sample], networks: Sequence[Network], scoring: Scoring, pipeline: Pipeline
) -> dict[str, AuxiliaryNetworks]:
    """By network name."""
    auxiliary = dict[str, AuxiliaryNetworks]()
    on_step = partial(pipeline.progress, "Training the auxiliary networks")
    for family, training_set in collect_training_sets(samples, networks, scoring, pipeline):
        auxiliary |= dict.fromkeys(family.networks, training_set.train(pipeline.job.seed, on_step))
    return auxiliary
