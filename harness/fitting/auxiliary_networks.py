"""The layers, training targets and losses of the spotter and the verifier."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from harness.alert.auxiliary import COLUMNS, COUNTED, EXCUSED, ROWS, Band, standardised
from harness.alert.model import Layers
from harness.core.boxes import Array
from harness.fitting.convnet import Batch, ConvLayer, random_layers, train

SHAPES = (  # the strides multiply to CELL_PIXELS
    ConvLayer(4, 4, 32),
    ConvLayer(1, 1, 16),
    ConvLayer(4, 2, 48),
    ConvLayer(1, 1, 16),
    ConvLayer(3, 1, 48),
    ConvLayer(1, 1, 16),
    ConvLayer(3, 1, 48),
    ConvLayer(1, 1, 2),
)
_SPOTTER_BATCH = 32
_EMPTY_CELL = -4.5  # the logit to start from
_OUTPUT_WEIGHTS = np.array([1, 0.3], np.float32)  # COUNTED, EXCUSED
_EXACT_CELL = 0.3  # of an object's loss; any of the nine cells round it can earn the rest
_BAND_SHARE = 0.98
_VERIFIER_BATCH = 256
_VERIFIER_EPOCHS = 12


class Objects(NamedTuple):
    picture: Array
    centre: Array  # x and y, in normalised coordinates
    counted: Array  # False for an ignore region


def band_for(objects: Objects) -> Band:
    """With a row to spare on each side."""
    heights = objects.centre[objects.counted, 1]
    if not len(heights):
        return Band()
    top, bottom = np.quantile(heights, [(1 - _BAND_SHARE) / 2, (1 + _BAND_SHARE) / 2]) * ROWS
    return Band(max(0, int(top) - 1), min(ROWS, int(bottom) + 2))


def _targets(objects: Objects, pictures: int, band: Band) -> Array:
    targets = np.zeros((pictures, ROWS, COLUMNS, 2), bool)
    column, row = (
        np.clip(objects.centre * (COLUMNS, ROWS), 0, (COLUMNS - 1, ROWS - 1)).astype(int).T
    )
    targets[objects.picture, row, column, np.where(objects.counted, COUNTED, EXCUSED)] = True
    return targets[:, band.top : band.bottom]


def _sum_of_nine(maps: Array) -> Array:
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1), (0, 0)))
    tall = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return np.asarray(tall[:, :, :-2] + tall[:, :, 1:-1] + tall[:, :, 2:])


def _spotter_gradient(centres: Array, logits: Array) -> Array:
    """Of a cross-entropy that hardly minds which side of a cell's edge a centre is put."""
    odds = np.exp(np.minimum(logits, 30))
    probability, nearby_odds = odds / (1 + odds), _sum_of_nine(odds) + 1e-9
    near = np.minimum(_sum_of_nine(centres), 1)
    missed = (1 - _EXACT_CELL) * odds * _sum_of_nine(centres / (nearby_odds * (1 + nearby_odds)))
    missed += _EXACT_CELL * centres * (1 - probability)
    false = (1 - near + 0.1 * (near - centres)) * probability
    return np.asarray((false - missed) * _OUTPUT_WEIGHTS / len(logits))


def train_spotter(
    pixels: Array,
    rows: Array,
    objects: Objects,
    band: Band,
    epochs: float,
    seed: int,
    on_step: Callable[[int, int], None],
) -> Layers:
    """`pixels` holds each picture's band, and `rows` says which to learn from."""
    rng, targets = np.random.default_rng(seed), _targets(objects, len(pixels), band)

    def draw() -> Batch:
        chosen = rng.choice(rows, _SPOTTER_BATCH)
        pictures, centres = pixels[chosen], targets[chosen].astype(np.float32)
        pictures[::2] = [cv2.flip(picture, 1) for picture in pictures[::2]]
        centres[::2] = centres[::2, :, ::-1]
        return np.stack([*map(standardised, pictures)]), partial(_spotter_gradient, centres)

    layers = random_layers(SHAPES, _EMPTY_CELL, rng)
    train(SHAPES, layers, int(epochs * len(rows) / _SPOTTER_BATCH), draw, on_step)
    return layers


def verifier_shapes(classes: int) -> tuple[ConvLayer, ...]:
    """The output after the last class stands for no object."""
    return ConvLayer(4, 4, 32), ConvLayer(5, 5, 64), ConvLayer(1, 1, classes + 1)


def _verifier_gradient(labels: Array, logits: Array) -> Array:
    error: Array = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
    error[np.arange(len(labels)), 0, 0, labels] -= 1
    return error / len(labels)


def train_verifier(crops: Array, labels: Array, rows: Array, classes: int, seed: int) -> Layers:
    """A label is a class's index, or `classes` for no object."""
    rng, shapes = np.random.default_rng(seed), verifier_shapes(classes)

    def draw() -> Batch:
        chosen = rng.choice(rows, _VERIFIER_BATCH)
        pictures = np.stack([*map(standardised, crops[chosen])])
        return pictures, partial(_verifier_gradient, labels[chosen])

    layers = random_layers(shapes, 0, rng)
    train(shapes, layers, _VERIFIER_EPOCHS * len(rows) // _VERIFIER_BATCH, draw)
    return layers
