"""Writes an alert's tiny networks as TFLite models, which run far faster than NumPy."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness.alert.convnet import ConvLayer, Layers
from harness.core.boxes import Array

_SCHEMA_VERSION = 3


def _made(kind: Any, **fields: Any) -> Any:
    table = kind()
    vars(table).update(fields)
    return table


def as_tflite(shapes: Sequence[ConvLayer], layers: Layers, rows: int, columns: int) -> bytes:
    """Its outputs are the last layer, and the one before it."""
    tensors: list[Any] = []
    buffers, operators = [schema.BufferT()], []

    def tensor(shape: Sequence[int], values: Array | None = None) -> int:
        if values is not None:
            buffers.append(_made(schema.BufferT, data=np.frombuffer(values.tobytes(), np.uint8)))
        buffer = 0 if values is None else len(buffers) - 1
        tensors.append(_made(schema.TensorT, shape=shape, buffer=buffer, name=str(len(tensors))))
        return len(tensors) - 1

    maps = [tensor([1, rows, columns, 3])]
    for (side, stride, channels), (weights, biases) in zip(shapes, layers, strict=True):
        rows, columns = rows // stride, columns // stride
        kernel = weights.T.reshape(channels, side, side, -1).astype("<f4")
        operands = [maps[-1], *(tensor(one.shape, one) for one in (kernel, biases.astype("<f4")))]
        maps.append(tensor([1, rows, columns, channels]))
        activations = schema.ActivationFunctionType
        options = _made(
            schema.Conv2DOptionsT,
            padding=schema.Padding.SAME,
            strideW=stride,
            strideH=stride,
            fusedActivationFunction=activations.NONE
            if len(maps) > len(shapes)
            else activations.RELU,
        )
        operators.append(
            _made(
                schema.OperatorT,
                inputs=operands,
                outputs=maps[-1:],
                builtinOptionsType=schema.BuiltinOptions.Conv2DOptions,
                builtinOptions=options,
            )
        )
    code = schema.BuiltinOperator.CONV_2D
    graph = _made(
        schema.SubGraphT,
        tensors=tensors,
        inputs=maps[:1],
        outputs=maps[:-3:-1],
        operators=operators,
    )
    model = _made(
        schema.ModelT,
        version=_SCHEMA_VERSION,
        operatorCodes=[_made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[graph],
        buffers=buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
