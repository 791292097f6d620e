"""Trains those networks in NumPy, so that fitting an alert needs no torch."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from harness.alert.convnet import ConvLayer, Layers, forward, weight_shapes
from harness.core.boxes import Array

_WARM_UP_STEPS = 50
_KERNEL_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.025, 0.004, 0.04

# Pictures, and what turns a network's outputs for them into the gradient of its loss.
Batch = tuple[Array, Callable[[Array], Array]]


def random_layers(
    shapes: Sequence[ConvLayer], last_bias: float, rng: np.random.Generator
) -> Layers:
    layers = [
        (rng.standard_normal((a, b), np.float32) * math.sqrt(2 / a), np.zeros(b, np.float32))
        for a, b in weight_shapes(shapes)
    ]
    weights, biases = layers.pop()
    return (*layers, (0.1 * weights, biases + last_bias))


def _unpatched(windows: Array, side: int, stride: int) -> Array:
    """The transpose of `patches`."""
    if side == 1:
        return windows
    pictures, rows, columns, _ = windows.shape
    windows = windows.reshape(pictures, rows, columns, side, side, -1)
    height, width, margin = rows * stride, columns * stride, (side - stride) // 2
    padded = (pictures, height + 2 * margin, width + 2 * margin, windows.shape[-1])
    maps = np.zeros(padded, windows.dtype)
    for y, x in np.ndindex(side, side):
        maps[:, y : y + height : stride, x : x + width : stride] += windows[:, :, :, y, x]
    return np.ascontiguousarray(maps[:, margin : margin + height, margin : margin + width])


def gradients(shapes: Sequence[ConvLayer], layers: Layers, batch: Batch) -> list[Array]:
    """Of each layer's weights and biases in turn."""
    outputs, inputs = forward(shapes, layers, batch[0])
    error, found = batch[1](outputs), list[Array]()
    for number in reversed(range(len(layers))):
        flat, layer_input = error.reshape(-1, error.shape[-1]), inputs[number]
        found[:0] = [
            layer_input.reshape(len(flat), -1).T @ flat,
            np.ones(len(flat), flat.dtype) @ flat,
        ]
        if number:
            windows = (flat @ layers[number][0].T).reshape(layer_input.shape)
            windows *= layer_input > 0
            error = _unpatched(windows, *shapes[number][:2])
    return found


def _orthogonal(step: Array) -> Array:
    """Muon's Newton-Schulz iteration. With it a deep net learns fast without normalising layers."""
    tall = len(step) > step.shape[1]
    wide = (step.T if tall else step) / (np.linalg.norm(step) + 1e-12)
    for _ in range(5):
        square = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * square @ square - 4.775 * square) @ wide
    return np.asarray(wide.T if tall else wide)


def train(
    shapes: Sequence[ConvLayer],
    layers: Layers,
    steps: int,
    draw: Callable[[], Batch],
    on_step: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Changes `layers` in place: Muon for the hidden kernels, and Adam for the rest."""
    parameters = [part for layer in layers for part in layer]
    momentum, energy = ([np.zeros_like(part) for part in parameters] for _ in range(2))
    for step in range(1, steps + 1):
        pace = min(step / _WARM_UP_STEPS, 1, 1.25 * (1 - step / steps))
        found = gradients(shapes, layers, draw())
        for part, gradient, first, second in zip(parameters, found, momentum, energy, strict=True):
            first += 0.1 * (gradient - first)
            if part.ndim == 2 and part is not layers[-1][0]:
                ahead = _orthogonal(0.9 * first + 0.1 * gradient)
                part -= pace * _KERNEL_RATE * (ahead + _WEIGHT_DECAY * part)
            else:
                second += 0.01 * (gradient**2 - second)
                part -= pace * _OTHER_RATE * first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
        on_step(step, steps)
