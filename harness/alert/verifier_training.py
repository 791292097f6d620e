"""What a verifier is taught."""

from functools import partial

import numpy as np

from harness.alert.convnet import standardised
from harness.alert.convnet_training import Batch, random_layers, train
from harness.alert.verifier import Verifier, softmax, verifier_shapes
from harness.boxes import Array

_BATCH = 256
_EPOCHS = 12


def _loss_gradient(answers: Array, logits: Array) -> Array:
    error = softmax(logits)
    error[np.arange(len(answers)), 0, 0, answers] -= 1
    return error / len(answers)


def train_verifier(crops: Array, answers: Array, rows: Array, classes: int, seed: int) -> Verifier:
    """An answer is a class's place, or `classes` for no object."""
    rng, shapes = np.random.default_rng(seed), verifier_shapes(classes)

    def draw() -> Batch:
        chosen = rng.choice(rows, _BATCH)
        pictures = np.stack([*map(standardised, crops[chosen])])
        return pictures, partial(_loss_gradient, answers[chosen])

    layers = random_layers(shapes, 0, rng)
    train(shapes, layers, _EPOCHS * len(rows) // _BATCH, draw)
    return Verifier(layers)
