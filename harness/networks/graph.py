"""Reads a TFLite file's graph, and adds outputs to it."""

import math
import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from harness.core.errors import InputError

FEATURE_STRIDES = (8, 16, 32)
_OPERATORS = schema.BuiltinOperator
_LAYERS = {
    getattr(_OPERATORS, name)
    for name in (
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "ADD",
        "MUL",
        "RELU",
        "RELU6",
        "LEAKY_RELU",
        "HARD_SWISH",
    )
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


class Graph:
    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        if content[4:8] != b"TFL3":
            raise InputError(f"{path}: not a TFLite model. Give a .tflite or an .onnx file.")
        try:
            self.model = schema.ModelT.InitFromPackedBuf(content, 0)
            main = self.model.subgraphs[0]
            self.inputs, self.outputs = list(map(int, main.inputs)), list(map(int, main.outputs))
        except (struct.error, ValueError, TypeError, IndexError) as error:
            raise InputError(
                f"{path}: the model is damaged or cut short. Copy it again."
            ) from error
        self.tensors, self.operators = main.tensors, main.operators or []

    def shape(self, tensor: int) -> tuple[int, ...]:
        shape = self.tensors[tensor].shape
        return () if shape is None else tuple(map(int, shape))

    def name(self, tensor: int) -> str:
        return bytes(self.tensors[tensor].name or b"").decode()

    def is_float(self, tensor: int) -> bool:
        return bool(self.tensors[tensor].type == schema.TensorType.FLOAT32)

    def custom_operator(self, name: str) -> Any:
        codes = self.model.operatorCodes
        return next(
            (op for op in self.operators if codes[op.opcodeIndex].customCode == name.encode()), None
        )

    def builtin_code(self, operator: Any) -> int:
        code = self.model.operatorCodes[operator.opcodeIndex]
        return int(max(code.builtinCode, code.deprecatedBuiltinCode))

    def output_place(self, tensor: int) -> int | None:
        """Which of the model's outputs carries `tensor`, perhaps after a change of type."""
        if tensor in self.outputs:
            return self.outputs.index(tensor)
        conversions = (_OPERATORS.QUANTIZE, _OPERATORS.DEQUANTIZE, _OPERATORS.CAST)
        for operator in self.operators:
            if self.builtin_code(operator) in conversions and operator.inputs[0] == tensor:
                return self.output_place(int(operator.outputs[0]))
        return None

    def backbone_layer(self, stride: int) -> int | None:
        """The widest, then latest, layer at `stride` that everything computed from that stride
        passes through.
        """
        side = self.shape(self.inputs[0])[1] / stride
        uses = Counter(
            int(tensor) for operator in self.operators for tensor in set(operator.inputs)
        )
        live: set[int] = set()
        best, started = None, False
        for operator in self.operators:
            output = int(operator.outputs[0])
            shape = self.shape(output)
            is_layer = self.builtin_code(operator) in _LAYERS and len(shape) == 4
            at_stride = is_layer and shape[1] in (math.floor(side), math.ceil(side))
            consumed = live.intersection(map(int, operator.inputs))
            if consumed or (at_stride and not started):
                started = True
                uses.subtract(consumed)
                live = {tensor for tensor in live if uses[tensor] > 0} | set(
                    map(int, operator.outputs)
                )
                if (
                    at_stride
                    and live == {output}
                    and (best is None or shape[3] >= self.shape(best)[3])
                ):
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
            if needed.intersection(map(int, operator.outputs)):
                needed.update(map(int, operator.inputs))
                if self.builtin_code(operator) in _CONVOLUTIONS and operator.outputs[0] != last:
                    found.append(int(operator.outputs[0]))
        return found[::-1]

    def layers(self) -> dict[str, int]:
        """The tensors that can be features, by name."""
        made = (int(operator.outputs[0]) for operator in self.operators)
        return {self.name(tensor): tensor for tensor in made if len(self.shape(tensor)) == 4}

    def input_range(self) -> tuple[float, float] | None:
        """What a float input was calibrated for, where the model starts by quantizing it."""
        for operator in self.operators:
            if (
                operator.inputs[0] == self.inputs[0]
                and self.builtin_code(operator) == _OPERATORS.QUANTIZE
            ):
                tensor = self.tensors[operator.outputs[0]]
                scale, zero = tensor.quantization.scale[0], tensor.quantization.zeroPoint[0]
                low = (-128 if tensor.type == schema.TensorType.INT8 else 0) - zero
                return float(low * scale), float((low + 255) * scale)
        return None

    def tapped(self, tensors: Sequence[int]) -> tuple[bytes, tuple[int, ...]]:
        """The model with `tensors` among its outputs, and their places there."""
        outputs = list(dict.fromkeys([*self.outputs, *tensors]))
        table = schema.Model.GetRootAs(self.content, 0).Subgraphs(0)._tab
        items = struct.pack(f"<{len(outputs)}i", *outputs)
        patched = _repointed(self.content, table, _OUTPUTS_FIELD, len(outputs), items)
        places = tuple(outputs.index(tensor) for tensor in tensors)
        return self.content if outputs == self.outputs else patched, places

    def with_options(self, content: bytes, operator: Any, options: dict[str, Any]) -> bytes:
        """`content`, a form of this model, with other options for a custom operator."""
        main = schema.Model.GetRootAs(content, 0).Subgraphs(0)
        table, items = (
            main.Operators(self.operators.index(operator))._tab,
            flexbuffers.Dumps(options),
        )
        return _repointed(content, table, _OPTIONS_FIELD, len(items), bytes(items))
