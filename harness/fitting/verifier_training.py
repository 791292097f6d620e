"""The verifier's layers and loss."""

from functools import partial

import numpy as np

from harness.alert.auxiliary import standardised
from harness.alert.convnet import ConvLayer, Layers
from harness.core.boxes import Array
from harness.fitting.convnet_training import Batch, random_layers, train

_BATCH = 256
_EPOCHS = 12


def verifier_shapes(classes: int) -> tuple[ConvLayer, ...]:
    """The output after the last class stands for no object."""
    return ConvLayer(4, 4, 32), ConvLayer(5, 5, 64), ConvLayer(1, 1, classes + 1)


def _loss_gradient(answers: Array, logits: Array) -> Array:
    error: Array = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
    error[np.arange(len(answers)), 0, 0, answers] -= 1
    return error / len(answers)


def train_verifier(crops: Array, answers: Array, rows: Array, classes: int, seed: int) -> Layers:
    """An answer is a class's place, or `classes` for no object."""
    rng, shapes = np.random.default_rng(seed), verifier_shapes(classes)

    def draw() -> Batch:
        chosen = rng.choice(rows, _BATCH)
        pictures = np.stack([*map(standardised, crops[chosen])])
        return pictures, partial(_loss_gradient, answers[chosen])

    layers = random_layers(shapes, 0, rng)
    train(shapes, layers, _EPOCHS * len(rows) // _BATCH, draw)
    return layers
