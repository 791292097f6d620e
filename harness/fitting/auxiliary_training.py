"""Collects training data for an alert's auxiliary networks, and trains them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from harness.alert.inputs import AuxiliaryNetworks
from harness.alert.spotter import CELL_PIXELS, Band, Spotter
from harness.alert.verifier import CROP_SIDE, MOST_BOXES, Verifier, crop
from harness.conditions.variants import Variant
from harness.core.boxes import Array, area, intersection, iou
from harness.core.frames import Frame
from harness.core.progress import Progress
from harness.core.spool import Spool
from harness.fitting.convnet_file import as_tflite
from harness.fitting.spotter_training import SHAPES, Objects, band_for, train_spotter
from harness.fitting.verifier_training import train_verifier, verifier_shapes
from harness.metrics.matching import MATCH_IOU
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.samples import Sample, thinned
from harness.runner.surveying import detect, survey
from harness.training.class_index import REGION, ClassIndex

EPOCHS = 12
_MOST_PICTURES = 80_000
_PICTURES_FOR_BANDS = 800
_CROPS_A_PICTURE = 4
_PICTURES_A_DETECTION = 2  # running a detector costs more than all else here


@dataclass(frozen=True)
class Family:
    """Networks with the same classes, which can share their auxiliary networks."""

    networks: tuple[Network, ...]
    class_index: ClassIndex

    def crops(self, truth: Array, image: Array, turn: int) -> Iterator[tuple[Array, int]]:
        """One network's likeliest boxes, each with what it really holds."""
        found, keys = detect(self.networks[turn % len(self.networks)], image), self.class_index.keys
        objects, regions = truth[truth[:, 5] != REGION], truth[truth[:, 5] == REGION, :4]
        for box, label in zip(found.boxes[:_CROPS_A_PICTURE], found.labels, strict=False):
            overlaps = iou(box[None], objects[:, :4])
            if overlaps.max(initial=0) >= MATCH_IOU:
                actual = int(objects[overlaps.argmax(), 5])
                answer = int(label) if keys[label] == keys[actual] else actual
                yield crop(image, box.tolist()), answer
            elif (intersection(box[None], regions) >= MATCH_IOU * area(box)).any():
                continue  # nobody has said what is there
            elif overlaps.any() or not self.class_index.scoring.partial_labels:
                yield crop(image, box.tolist()), len(keys)


def families_of(networks: Sequence[Network], scoring: Scoring) -> list[Family]:
    by_classes = defaultdict(list)
    for network in networks:
        by_classes[network.classes].append(network)
    return [Family(tuple(own), ClassIndex(classes, scoring)) for classes, own in by_classes.items()]


class _Example(NamedTuple):
    """One picture. The lists have an entry for each family."""

    condition: str
    pixels: Array
    objects: list[Array]  # rows of x and y in shares of the picture, and counted
    crops: list[list[tuple[Array, int]]]


def _objects_in(frame: Frame, truth: Array) -> Array:
    centres = (truth[:, :2] + truth[:, 2:4]) / 2 / frame.image.shape[1::-1]
    return np.column_stack([centres, 1 - truth[:, 4]])


def _joined(objects: Sequence[Array]) -> Objects:
    rows = np.concatenate(objects)
    pictures = np.repeat(np.arange(len(objects)), [*map(len, objects)])
    return Objects(pictures, rows[:, :2], rows[:, 2] == 1)


def _only_objects(families: Sequence[Family], frame: Frame, *_: object) -> list[Array]:
    return [_objects_in(frame, family.class_index.truth(frame)) for family in families]


def _example(
    families: Sequence[Family], band: Band, frame: Frame, variant: Variant, image: Array
) -> _Example:
    # By the pixels, so that it does not depend on how the work is cut up.
    turn, rest = divmod(int(image[::7, ::7].sum()), _PICTURES_A_DETECTION)
    truths = [family.class_index.truth(frame) for family in families]
    return _Example(
        variant.name,
        band.of(image),
        [_objects_in(frame, truth) for truth in truths],
        [
            [] if rest else list(family.crops(truth, image, turn))
            for family, truth in zip(families, truths, strict=True)
        ],
    )


@dataclass(frozen=True)
class AuxiliaryTrainingSet:
    """For one family."""

    classes: int
    band: Band
    conditions: Array  # of each picture
    pixels: Array
    objects: Objects
    crops: Array
    answers: Array
    crop_pictures: Array

    def train(
        self,
        seed: int,
        without: Sequence[str] = (),
        epochs: float = EPOCHS,
        on_step: Callable[[int, int], None] = lambda done, total: None,
    ) -> AuxiliaryNetworks:
        """`without` names conditions to learn nothing from."""
        used = ~np.isin(self.conditions, without)
        pictures, crops = np.flatnonzero(used), np.flatnonzero(used[self.crop_pictures])
        # The matrices are too small to share between threads.
        with threadpool_limits(1):
            spotter = train_spotter(
                self.pixels, pictures, self.objects, self.band, epochs, seed, on_step
            )
            verifier = train_verifier(self.crops, self.answers, crops, self.classes, seed)
        crop_column = MOST_BOXES * CROP_SIDE, CROP_SIDE
        return AuxiliaryNetworks(
            Spotter(as_tflite(SHAPES, spotter, *self.pixels.shape[1:3]), self.band),
            Verifier(as_tflite(verifier_shapes(self.classes), verifier, *crop_column)),
        )


def _bands(
    samples: Sequence[Sample], families: Sequence[Family], seed: int, workers: int
) -> list[Band]:
    clean = [Sample(one.clip, one.places, one.episodes, (Variant(),)) for one in samples]
    few = thinned(clean, _PICTURES_FOR_BANDS, seed)
    objects = zip(*survey(partial(_only_objects, families), few, seed, workers), strict=True)
    return [band_for(_joined(own)) for own in objects]


def collect_training_sets(
    samples: Sequence[Sample],
    families: Sequence[Family],
    seed: int,
    workers: int,
    progress: Progress,
) -> list[AuxiliaryTrainingSet]:
    bands = _bands(samples, families, seed, workers)
    whole = Band(min(band.top for band in bands), max(band.bottom for band in bands))
    pixels, crops = Spool(), [Spool() for _ in families]
    conditions: list[str] = []
    objects: list[list[Array]] = [[] for _ in families]
    answers: list[list[tuple[int, int]]] = [[] for _ in families]
    for spool in crops:
        spool.append(np.zeros((0, CROP_SIDE, CROP_SIDE, 3), np.uint8))
    examples = survey(
        partial(_example, families, whole),
        thinned(samples, _MOST_PICTURES, seed),
        seed,
        workers,
        partial(progress, "Frames to learn from"),
    )
    for picture, example in enumerate(examples):
        conditions.append(example.condition)
        pixels.append(example.pixels[None])
        for number, own in enumerate(example.crops):
            objects[number].append(example.objects[number])
            for cropped, answer in own:
                crops[number].append(cropped[None])
                answers[number].append((answer, picture))

    def own_rows(band: Band) -> slice:
        return slice(*(CELL_PIXELS * (row - whole.top) for row in band))

    return [
        AuxiliaryTrainingSet(
            len(family.class_index.classes),
            band,
            np.array(conditions),
            pixels.rows()[:, own_rows(band)],
            _joined(objects[number]),
            crops[number].rows(),
            *np.array(answers[number], int).reshape(-1, 2).T,
        )
        for number, (family, band) in enumerate(zip(families, bands, strict=True))
    ]


def train_auxiliary(
    samples: Sequence[Sample],
    networks: Sequence[Network],
    scoring: Scoring,
    seed: int,
    workers: int,
    progress: Progress,
) -> dict[str, AuxiliaryNetworks]:
    """By network name."""
    families, auxiliary = families_of(networks, scoring), dict[str, AuxiliaryNetworks]()
    collected = collect_training_sets(samples, families, seed, workers, progress)
    for family, training_set in zip(families, collected, strict=True):
        trained = training_set.train(
            seed, on_step=partial(progress, "Training the auxiliary networks")
        )
        auxiliary |= {network.name: trained for network in family.networks}
    return auxiliary
