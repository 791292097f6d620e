"""Reads a TFLite file's graph, and adds outputs to it."""

import math
import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from harness.errors import InputError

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
_OUTPUTS_FIELD = 8  # of SubGraph, as an offset into its vtable


class Graph:
    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        if content[4:8] != b"TFL3":
            pointer = content.startswith(b"version https://git-lfs")
            cause = (
                "a Git LFS pointer, not the model. Run `git lfs pull`"
                if pointer
                else "not a TFLite model"
            )
            raise InputError(f"{path}: {cause}.")
        try:
            self.model = schema.ModelT.InitFromPackedBuf(content, 0)
            main = self.model.subgraphs[0]
        except (struct.error, ValueError, TypeError, IndexError) as error:
            raise InputError(
                f"{path}: the model is damaged or cut short. Copy it again."
            ) from error
        self.tensors, self.operators = main.tensors, main.operators
        self.inputs, self.outputs = [int(n) for n in main.inputs], [int(n) for n in main.outputs]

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

    def tapped(self, tensors: Sequence[int]) -> tuple[bytes, tuple[int, ...]]:
        """The model with `tensors` among its outputs, and their places there.

        A new list of outputs is appended and pointed to, so no other byte changes.
        """
        outputs = list(dict.fromkeys([*self.outputs, *tensors]))
        table = schema.Model.GetRootAs(self.content, 0).Subgraphs(0)._tab
        pointer = table.Pos + table.Offset(_OUTPUTS_FIELD)
        patched = bytearray(self.content + bytes(-len(self.content) % 4))
        struct.pack_into("<I", patched, pointer, len(patched) - pointer)
        patched += struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs)
        return bytes(patched), tuple(outputs.index(tensor) for tensor in tensors)
