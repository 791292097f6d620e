"""Reads a TFLite file's graph, and adds outputs to it."""

import math
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness.core.errors import InputError

FEATURE_STRIDES = (8, 16, 32)
_OPERATORS = schema.BuiltinOperator
_LAYER_NAMES = (
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "ADD",
    "MUL",
    "RELU",
    "RELU6",
    "LEAKY_RELU",
    "HARD_SWISH",
)
_LAYERS = {getattr(_OPERATORS, name) for name in _LAYER_NAMES}
_INTEGER_TYPES = {
    getattr(schema.TensorType, name.upper()): name for name in ("uint8", "int8", "int16", "int32")
}
_CONVOLUTIONS = (_OPERATORS.CONV_2D, _OPERATORS.DEPTHWISE_CONV_2D)
# Offsets into the vtables of SubGraph and Operator.
_OUTPUTS_FIELD, _OPTIONS_FIELD = 8, 14


def _repointed(content: bytes, table: Any, field: int, count: int, items: bytes) -> bytes:
    """A new list is appended and `field` pointed to it, so no other byte changes."""
    pointer = table.Pos + table.Offset(field)
    patched = bytearray(content + bytes(-len(content) % 4))
    struct.pack_into("<I", patched, pointer, len(patched) - pointer)
    return bytes(patched + struct.pack("<I", count) + items)


class Operator(NamedTuple):
    code: int
    custom_name: bytes | None
    inputs: list[int]
    outputs: list[int]
    table: Any


def with_options(content: bytes, operator: Operator, options: bytes) -> bytes:
    """`content`, a form of the operator's model, with other options for that custom operator."""
    return _repointed(content, operator.table._tab, _OPTIONS_FIELD, len(options), bytes(options))


def _integers(vector: Any) -> list[int]:
    return [] if isinstance(vector, int) else vector.tolist()  # an absent one reads as 0


class Graph:
    """Only what is asked for is read: unpacking the whole file takes several times as long."""

    def __init__(self, path: Path, content: bytes) -> None:
        if content[4:8] != b"TFL3":
            raise InputError(
                f"{path}: not a TFLite model. Give a .tflite, .onnx or NCNN .param file."
            )
        self.content, self.model = content, schema.Model.GetRootAs(content, 0)
        try:
            self._main = main = self.model.Subgraphs(0)
            self.inputs = _integers(main.InputsAsNumpy())
            self.outputs = _integers(main.OutputsAsNumpy())
            self.operators = list(self._read_operators())
        except (struct.error, ValueError, TypeError, IndexError, AttributeError) as error:
            raise InputError(
                f"{path}: the model is damaged or cut short. Copy it again."
            ) from error
        self.tensor = cache(main.Tensors)
        self.shape = cache(lambda tensor: tuple(_integers(self.tensor(tensor).ShapeAsNumpy())))

    def _read_operators(self) -> Iterator[Operator]:
        codes = map(self.model.OperatorCodes, range(self.model.OperatorCodesLength()))
        kinds = [
            (max(one.BuiltinCode(), one.DeprecatedBuiltinCode()), one.CustomCode()) for one in codes
        ]
        for table in map(self._main.Operators, range(self._main.OperatorsLength())):
            inputs, outputs = _integers(table.InputsAsNumpy()), _integers(table.OutputsAsNumpy())
            code, custom_name = kinds[table.OpcodeIndex()]
            yield Operator(code, custom_name, inputs, outputs, table)

    def name(self, tensor: int) -> str:
        return bytes(self.tensor(tensor).Name() or b"").decode()

    def declared_shape(self, tensor: int) -> tuple[int, ...]:
        """With 0 where a side is free."""
        signature = _integers(self.tensor(tensor).ShapeSignatureAsNumpy())
        return tuple(max(0, side) for side in signature or self.shape(tensor))

    def dtype(self, tensor: int) -> np.dtype[Any]:
        return np.dtype(_INTEGER_TYPES.get(self.tensor(tensor).Type(), "float32"))

    def custom_operator(self, name: str) -> Operator | None:
        return next((one for one in self.operators if one.custom_name == name.encode()), None)

    def signature_outputs(self) -> list[int]:
        """The outputs' indices, in the order of their names in the model's signature."""
        signature = self.model.SignatureDefs(0)
        outputs = map(signature.Outputs, range(signature.OutputsLength()))
        return [
            self.outputs.index(one.TensorIndex())
            for one in sorted(outputs, key=schema.TensorMap.Name)
        ]

    def output_index(self, tensor: int) -> int | None:
        """Which of the model's outputs carries `tensor`, perhaps after a change of type."""
        if tensor in self.outputs:
            return self.outputs.index(tensor)
        conversions = (_OPERATORS.QUANTIZE, _OPERATORS.DEQUANTIZE, _OPERATORS.CAST)
        for operator in self.operators:
            if operator.code in conversions and operator.inputs[0] == tensor:
                return self.output_index(operator.outputs[0])
        return None

    def backbone_layer(self, stride: int) -> int | None:
        """The widest, then latest, layer at `stride` that all later layers are computed from."""
        side = self.shape(self.inputs[0])[1] / stride
        uses = Counter(tensor for operator in self.operators for tensor in set(operator.inputs))
        live: set[int] = set()
        best, started = None, False
        for operator in self.operators:
            output = operator.outputs[0]
            shape = self.shape(output) if operator.code in _LAYERS else ()
            at_stride = len(shape) == 4 and shape[1] in (math.floor(side), math.ceil(side))
            consumed = live.intersection(operator.inputs)
            if consumed or (at_stride and not started):
                started = True
                uses.subtract(consumed)
                live = {tensor for tensor in live if uses[tensor] > 0} | set(operator.outputs)
                is_bottleneck = at_stride and live == {output}
                if is_bottleneck and (best is None or shape[3] >= self.shape(best)[3]):
                    best = output
        return best

    def backbone_layers(self) -> list[int]:
        """An early, a middle and the last layer, of those that the model has."""
        layers = (self.backbone_layer(stride) for stride in FEATURE_STRIDES)
        return [layer for layer in layers if layer is not None]

    def convolutions_up_to(self, last: int) -> list[int]:
        """The outputs of all that the layer `last` is computed from, and then `last` itself."""
        needed, found = {last}, [last]
        for operator in reversed(self.operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs)
                if operator.code in _CONVOLUTIONS and operator.outputs[0] != last:
                    found.append(operator.outputs[0])
        return found[::-1]

    def layers(self) -> dict[str, int]:
        """The tensors that can be features, by name."""
        made = (operator.outputs[0] for operator in self.operators)
        return {self.name(tensor): tensor for tensor in made if len(self.shape(tensor)) == 4}

    def input_range(self) -> tuple[float, float] | None:
        """What the input can hold, where it is quantized or the model starts by quantizing it."""
        first = self.inputs[0]
        quantized = (
            operator.outputs[0]
            for operator in self.operators
            if operator.code == _OPERATORS.QUANTIZE and operator.inputs[0] == first
        )
        for tensor in (first, *quantized):
            steps = self.tensor(tensor).Quantization()
            if self.dtype(tensor).kind != "f" and steps and steps.ScaleLength() and steps.Scale(0):
                limits = np.iinfo(self.dtype(tensor))
                scale = steps.Scale(0)
                zero = steps.ZeroPoint(0)
                return (limits.min - zero) * scale, (limits.max - zero) * scale
        return None

    def tapped(self, tensors: Sequence[int]) -> tuple[bytes, tuple[int, ...]]:
        """The model with `tensors` among its outputs, and their indices there."""
        outputs = list(dict.fromkeys([*self.outputs, *tensors]))
        items = struct.pack(f"<{len(outputs)}i", *outputs)
        patched = _repointed(self.content, self._main._tab, _OUTPUTS_FIELD, len(outputs), items)
        indices = tuple(outputs.index(tensor) for tensor in tensors)
        return self.content if outputs == self.outputs else patched, indices
