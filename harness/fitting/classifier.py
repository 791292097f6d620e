"""Trains the paper's classifier in NumPy: fully connected, 50% dropout, balanced cross-entropy."""

import math
from itertools import pairwise

import numpy as np

from harness.alert.convnet import Layers
from harness.alert.model import logits
from harness.core.boxes import Array

_HIDDEN = (96, 32)
_DROPOUT = 0.5
_BATCH = 256
_EPOCHS = 24
_LEAST_STEPS = 400
_CHECKS = 14
_LEARNING_RATE = 2e-3
_WEIGHT_DECAY = 0.1
_PART_WEIGHT = 2


def sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def _gradients(
    layers: Layers, features: Array, failure: Array, rng: np.random.Generator
) -> list[Array]:
    activations = [features]
    for weights, biases in layers[:-1]:
        hidden = np.maximum(activations[-1] @ weights + biases, 0)
        activations.append(
            hidden * (rng.random(hidden.shape, np.float32) >= _DROPOUT) / (1 - _DROPOUT)
        )
    error = (sigmoid(activations[-1] @ layers[-1][0] + layers[-1][1]) - failure[:, None]) / len(
        failure
    )
    gradients: list[Array] = []
    for number in reversed(range(len(layers))):
        gradients[:0] = [activations[number].T @ error, error.sum(axis=0)]
        if number:
            error = error @ layers[number][0].T * (activations[number] > 0) / (1 - _DROPOUT)
    return gradients


def platt(scores: Array, failure: Array) -> tuple[float, float, float]:
    """The slope and offset that turn scores into true log odds, and the loss that is left."""
    design, fitted = np.column_stack([scores, np.ones(len(scores))]), np.zeros(2)
    for _ in range(25):
        forecast = sigmoid(design @ fitted)
        # The unit prior keeps the slope finite where the classes do not overlap.
        curvature = design.T * (forecast * (1 - forecast)) @ design + np.eye(2)
        fitted -= np.linalg.solve(curvature, design.T @ (forecast - failure) + fitted)
    odds = design @ fitted
    return (
        float(fitted[0]),
        float(fitted[1]),
        float(np.mean(np.logaddexp(0, odds) - failure * odds)),
    )


def fit_classifier(
    features: Array, failure: Array, training: Array, calibration: Array, seed: int
) -> Layers:
    """Trains on one set of rows; the other picks the best epoch and undoes the balancing.

    Standardising and calibration are folded into the layers that come back.
    """
    rng = np.random.default_rng(seed)
    sample = features[rng.choice(training, min(len(training), 8000), replace=False)].astype(
        np.float32
    )
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    spread = np.maximum(spread, 0.05 * spread.mean()) + 1e-6
    sizes = (features.shape[1], *_HIDDEN, 1)
    layers: Layers = tuple(
        (rng.standard_normal((a, b), np.float32) / math.sqrt(a), np.zeros(b, np.float32))
        for a, b in pairwise(sizes)
    )
    parameters = [part for layer in layers for part in layer]
    momentum, energy = ([np.zeros_like(part) for part in parameters] for _ in range(2))
    by_class = [training[failure[training] == kind] for kind in (0, 1)]
    balanced = np.repeat(np.array([0, 1], np.float32), _BATCH // 2)
    checked = (features[calibration] - mean) / spread
    steps = max(_LEAST_STEPS, _EPOCHS * len(training) // _BATCH) // _CHECKS * _CHECKS
    best, least_loss = layers, math.inf

    for step in range(1, steps + 1):
        rows = np.concatenate([rng.choice(members, _BATCH // 2) for members in by_class])
        gradients = _gradients(layers, (features[rows] - mean) / spread, balanced, rng)
        rate = _LEARNING_RATE * (1 + math.cos(math.pi * step / steps)) / 2
        unbias = math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for part, gradient, first, second in zip(
            parameters, gradients, momentum, energy, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient**2 - second)
            part -= rate * (unbias * first / (np.sqrt(second) + 1e-8) + _WEIGHT_DECAY * part)
        if step % (steps // _CHECKS) == 0:
            slope, offset, loss = platt(logits(layers, checked), failure[calibration])
            if loss < least_loss:
                (first_w, first_b), *middle, (last_w, last_b) = layers
                least_loss = loss
                best = (
                    (first_w / spread[:, None], first_b - mean / spread @ first_w),
                    *((weights.copy(), biases.copy()) for weights, biases in middle),
                    (last_w * slope, last_b * slope + offset),
                )
    return best


def averaged(
    whole: Layers, part: Layers, columns: Array, features: Array, failure: Array
) -> Layers:
    """One classifier for a weighted mean of two's log odds, calibrated on these rows.

    `part` reads only `columns` of the features, and counts double.
    """
    spread_out = np.zeros((len(whole[0][0]), len(part[0][1])), np.float32)
    spread_out[columns] = part[0][0]
    layers = [(np.hstack([whole[0][0], spread_out]), np.append(whole[0][1], part[0][1]))]
    for (a, a_biases), (b, b_biases) in zip(whole[1:-1], part[1:-1], strict=True):
        side_by_side = np.block([[a, np.zeros_like(a)], [np.zeros_like(b), b]])
        layers.append((side_by_side, np.append(a_biases, b_biases)))
    weights, bias = np.vstack([whole[-1][0], _PART_WEIGHT * part[-1][0]]), whole[-1][1]
    slope, offset, _ = platt(logits((*layers, (weights, bias)), features), failure)
    return (*layers, (weights * slope, bias * slope + offset))
