"""Tiny convolutional networks as NumPy arrays: the form in which they are trained."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array

Layers = tuple[tuple[Array, Array], ...]  # weights and biases, with ReLU between layers


class ConvLayer(NamedTuple):
    side: int
    stride: int
    channels: int


def weight_shapes(shapes: Sequence[ConvLayer]) -> list[tuple[int, int]]:
    input_channels = [3, *(shape.channels for shape in shapes)]
    return [(shape.side**2 * input_channels[n], shape.channels) for n, shape in enumerate(shapes)]


def patches(maps: Array, side: int, stride: int) -> Array:
    """(pictures, rows, columns, channels) becomes a flat window for each place of the kernel."""
    if side == 1:
        return maps
    pictures, rows, columns, channels = maps.shape
    if margin := (side - stride) // 2:
        padded = np.zeros((pictures, rows + 2 * margin, columns + 2 * margin, channels), maps.dtype)
        padded[:, margin:-margin, margin:-margin] = maps
        maps = padded
    picture, row, column, channel = maps.strides
    places = (pictures, rows // stride, columns // stride)
    strides = (picture, row * stride, column * stride, row, channel)
    windows: Array = np.ndarray((*places, side, side * channels), maps.dtype, maps, 0, strides)
    return windows.reshape(*places, -1)


def forward(shapes: Sequence[ConvLayer], layers: Layers, maps: Array) -> tuple[Array, list[Array]]:
    """The outputs, and the patches that went into each layer."""
    inputs: list[Array] = []
    for (weights, biases), (side, stride, _) in zip(layers, shapes, strict=True):
        if inputs:
            np.maximum(maps, 0, out=maps)
        inputs.append(patches(maps, side, stride))
        flat = inputs[-1].reshape(-1, len(weights)) @ weights
        flat += biases
        maps = flat.reshape(*inputs[-1].shape[:3], -1)
    return maps, inputs
