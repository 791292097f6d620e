"""Tiny convolutional networks: trained in NumPy, which needs no torch, and saved as TFLite."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness.alert.model import Layers
from harness.core.boxes import Array

_WARM_UP_STEPS = 50
_KERNEL_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.025, 0.004, 0.04

# Pictures, and what turns a network's outputs for them into the gradient of its loss.
Batch = tuple[Array, Callable[[Array], Array]]
_SCHEMA_VERSION = 3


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
        weight_gradient = layer_input.reshape(len(flat), -1).T @ flat
        found[:0] = [weight_gradient, np.ones(len(flat), flat.dtype) @ flat]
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
    momentum, variance = ([np.zeros_like(part) for part in parameters] for _ in range(2))
    for step in range(1, steps + 1):
        schedule = min(step / _WARM_UP_STEPS, 1, 1.25 * (1 - step / steps))
        found = gradients(shapes, layers, draw())
        for part, gradient, first, second in zip(
            parameters, found, momentum, variance, strict=True
        ):
            first += 0.1 * (gradient - first)
            if part.ndim == 2 and part is not layers[-1][0]:
                ahead = _orthogonal(0.9 * first + 0.1 * gradient)
                part -= schedule * _KERNEL_RATE * (ahead + _WEIGHT_DECAY * part)
            else:
                second += 0.01 * (gradient**2 - second)
                part -= schedule * _OTHER_RATE * first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
        on_step(step, steps)


def _table(kind: Any, **fields: Any) -> Any:
    table = kind()
    vars(table).update(fields)
    return table


def as_tflite(shapes: Sequence[ConvLayer], layers: Layers, rows: int, columns: int) -> bytes:
    """A model that runs far faster than NumPy. Its outputs are the last two layers, last first."""
    tensors: list[Any] = []
    buffers, operators = [schema.BufferT()], []

    def tensor(shape: Sequence[int], values: Array | None = None) -> int:
        if values is not None:
            buffers.append(_table(schema.BufferT, data=np.frombuffer(values.tobytes(), np.uint8)))
        buffer = 0 if values is None else len(buffers) - 1
        tensors.append(_table(schema.TensorT, shape=shape, buffer=buffer, name=str(len(tensors))))
        return len(tensors) - 1

    activations = schema.ActivationFunctionType
    maps = [tensor([1, rows, columns, 3])]
    for (side, stride, channels), (weights, biases) in zip(shapes, layers, strict=True):
        rows, columns = rows // stride, columns // stride
        kernel = weights.T.reshape(channels, side, side, -1).astype("<f4")
        operands = [maps[-1], *(tensor(one.shape, one) for one in (kernel, biases.astype("<f4")))]
        maps.append(tensor([1, rows, columns, channels]))
        is_last = len(maps) > len(shapes)
        options = _table(
            schema.Conv2DOptionsT,
            padding=schema.Padding.SAME,
            strideW=stride,
            strideH=stride,
            fusedActivationFunction=activations.NONE if is_last else activations.RELU,
        )
        operator = _table(schema.OperatorT, inputs=operands, outputs=maps[-1:])
        operator.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
        operator.builtinOptions = options
        operators.append(operator)
    code = schema.BuiltinOperator.CONV_2D
    graph = _table(
        schema.SubGraphT,
        tensors=tensors,
        inputs=maps[:1],
        outputs=maps[:-3:-1],
        operators=operators,
    )
    model = _table(
        schema.ModelT,
        version=_SCHEMA_VERSION,
        operatorCodes=[_table(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[graph],
        buffers=buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
