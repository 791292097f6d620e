"""Fits the classifier that turns an alert's features into the log odds of a failure."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from harness.alert.model import Layers, logits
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
_MOST_VALUES = 40_000_000
_PRIOR_VARIANCE = 5.0  # shared out among a block's weights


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
    output = sigmoid(activations[-1] @ layers[-1][0] + layers[-1][1])
    error = (output - failure[:, None]) / len(failure)
    gradients: list[Array] = []
    for number in reversed(range(len(layers))):
        gradients[:0] = [activations[number].T @ error, error.sum(axis=0)]
        if number:
            error = error @ layers[number][0].T * (activations[number] > 0) / (1 - _DROPOUT)
    return gradients


def _logistic_regression(features: Array, failure: Array, c: float, **options: Any) -> Any:
    """Minimises `c` times the summed cross-entropy, plus half the squared weights."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    return LogisticRegression(C=c, max_iter=1000, **options).fit(features, failure)


def platt(scores: Array, failure: Array) -> tuple[float, float, float]:
    """The slope and offset that turn scores into true log odds, and the loss that is left."""
    # Both have a unit prior, which keeps them finite where the classes do not overlap.
    design = np.column_stack([scores, np.ones(len(scores))])
    options = {"fit_intercept": False, "solver": "newton-cholesky", "tol": 1e-10}
    fitted = _logistic_regression(design, failure, 1, **options).coef_[0]
    odds = design @ fitted
    loss = np.mean(np.logaddexp(0, odds) - failure * odds)
    return float(fitted[0]), float(fitted[1]), float(loss)


def fit_classifier(
    features: Array, failure: Array, training: Array, calibration: Array, seed: int
) -> Layers:
    """The paper's classifier: fully connected, with 50% dropout and balanced cross-entropy.

    It trains on one set of rows; the other picks the best epoch and undoes the balancing.
    Standardising and calibration are folded into the layers that come back.
    """
    rng = np.random.default_rng(seed)
    sampled = rng.choice(training, min(len(training), 8000), replace=False)
    sample = features[sampled].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    spread = np.maximum(spread, 0.05 * spread.mean()) + 1e-6
    sizes = (features.shape[1], *_HIDDEN, 1)
    layers: Layers = tuple(
        (rng.standard_normal((a, b), np.float32) / math.sqrt(a), np.zeros(b, np.float32))
        for a, b in pairwise(sizes)
    )
    parameters = [part for layer in layers for part in layer]
    momentum, variance = ([np.zeros_like(part) for part in parameters] for _ in range(2))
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
            parameters, gradients, momentum, variance, strict=True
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


def fit_linear(
    features: Array,
    failure: Array,
    training: Array,
    calibration: Array,
    episodes: int,
    leading: int,
) -> Layers:
    """A logistic regression, which beats the paper's classifier where there are few episodes.

    The first `leading` features and the rest share a prior each, so the many do not drown the few.
    The data weigh as much as `episodes` rows, since the variants of a photo add little.
    """
    width = features.shape[1]
    rows = training[:: 1 + len(training) * width // _MOST_VALUES]
    values, wanted = features[rows].astype(np.float32), failure[rows].astype(np.float32)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-3
    block = np.where(np.arange(width) < leading, leading, width - leading)
    scale = (np.sqrt(_PRIOR_VARIANCE / block) / spread).astype(np.float32)
    model = _logistic_regression((values - mean) * scale, wanted, episodes / len(rows), tol=1e-5)
    weights = model.coef_[0] * scale
    bias = model.intercept_[0] - mean @ weights
    slope, offset, _ = platt(features[calibration] @ weights + bias, failure[calibration])
    weights, bias = slope * weights[:, None], [slope * bias + offset]
    return ((np.array(weights, np.float32), np.array(bias, np.float32)),)
