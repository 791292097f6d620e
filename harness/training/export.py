"""Writes a trained network as int8 TFLite, float TFLite and ONNX, each with a card."""

import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from harness.core.files import write_bytes, write_json
from harness.inference.card import Card, Decoding, Preprocessing
from harness.networks.graph import Graph
from harness.training.learner import MEAN, STD
from harness.training.recipe import Recipe
from harness.training.ssd import VARIANCE, Ssd
from harness.training.stream import CropStream

_CALIBRATION_FRAMES = 64
# Training crops hold far more signs than a road does, so the logits are lowered by this much.
_SIGN_BIAS = 0.9
_WIDEST: dict[str, Callable[..., object]] = {"min": np.min, "max": np.max}


@contextmanager
def _quiet() -> Iterator[None]:
    """The converters print hundreds of lines when all is well."""
    nowhere = io.StringIO()  # left open, since the converters' loggers keep hold of it
    with (
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        logging.disable(logging.WARNING)
        try:
            yield
        finally:
            logging.disable(logging.NOTSET)


def _float_model(model: Ssd, example: Tensor) -> bytes:
    import litert_torch

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "float.tflite")
        litert_torch.convert(model, (example,)).export(str(path))
        return path.read_bytes()


def _int8_model(float_model: bytes, stream: CropStream, recipe: Recipe) -> bytes:
    from ai_edge_quantizer import quantizer
    from ai_edge_quantizer.recipe import static_wi8_ai8

    rng, (width, height) = np.random.default_rng([recipe.seed, 4]), recipe.size
    images = [
        stream.crop(max(width, height), rng).image[None, :height, :width].copy()
        for _ in range(_CALIBRATION_FRAMES)
    ]
    # With both extremes seen, the input's 256 steps are exactly the pixel values.
    images[0][0, 0, 0] = (0, 255, 0)
    tool = quantizer.Quantizer(bytearray(float_model))
    tool.load_quantization_recipe(static_wi8_ai8())
    # Given many frames at once, the quantizer averages their ranges, which clips the logits of
    # any head that is usually silent. So each frame is measured alone, and the extremes are kept.
    each = []
    for image in images:
        sample = {"args_0": ((image - MEAN) / STD).astype(np.float32)}
        each.append(tool.calibrate({"serving_default": [sample]}, num_threads=1))
    ranges = {name: dict(first) for name, first in each[0].items()}
    for name, ends in ranges.items():
        for end in ends.keys() & _WIDEST:
            ends[end] = _WIDEST[end]([one[name][end] for one in each], axis=0)
    return bytes(tool.quantize(ranges).quantized_model)


class _ForOnnx(nn.Module):
    """OpenCV wants NCHW input, and features that are outputs already."""

    def __init__(self, model: Ssd) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        layers = self.model.layers(images)
        return *self.model.heads(layers), *(layer.permute(0, 2, 3, 1) for layer in layers)


def _onnx_model(model: Ssd, example: Tensor) -> bytes:
    program = torch.onnx.export(
        _ForOnnx(model).eval(),
        (example.permute(0, 3, 1, 2).contiguous(),),
        input_names=["image"],
        output_names=["boxes", "scores", "middle_layer", "last_layer"],
    )
    assert program is not None
    return bytes(program.model_proto.SerializeToString())


def _tapped(card: Card, model: bytes) -> tuple[Card, bytes]:
    graph = Graph(Path(card.model), model)
    # The converter shuffles outputs, but its signature still has them in order.
    boxes, scores = graph.signature_outputs()
    content, features = graph.tapped(graph.backbone_layers())
    decoding = replace(card.decoding, outputs={"boxes": boxes, "scores": scores})
    return replace(card, decoding=decoding, features=features), content


def export(model: Ssd, multiplier: float, recipe: Recipe, stream: CropStream, folder: Path) -> Card:
    """Returns the int8 form's card, which the caller writes."""
    name = folder.resolve().name
    if recipe.family == "signs":
        model.lower_logits(_SIGN_BIAS)
    width, height = recipe.size
    example = torch.zeros(1, height, width, 3)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(example)
    int8 = Card(
        name=name,
        model=f"{name}.tflite",
        classes=stream.classes,
        preprocessing=Preprocessing(width, height),
        decoding=Decoding(
            "ssd",
            {"boxes": 0, "scores": 1},
            {
                "levels": recipe.levels,
                "variances": [VARIANCE] * 4,
                "logits": True,
                "per_class": True,
                "across_classes": 0.6,
            },
        ),
        width_multiplier=multiplier,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        multiply_adds=counter.get_total_flops() // 2,
        rebuild=recipe.command,
    )
    scaled = replace(int8, preprocessing=Preprocessing(width, height, (MEAN,), (STD,)))
    with _quiet():
        float_model = _float_model(model, example)
        forms = {
            "float.json": _tapped(
                replace(scaled, name=f"{name}-float", model=f"{name}-float.tflite"), float_model
            ),
            "onnx.json": (
                replace(scaled, name=f"{name}-onnx", model=f"{name}.onnx", features=(2, 3)),
                _onnx_model(model, example),
            ),
        }
        int8, int8_model = _tapped(int8, _int8_model(float_model, stream, recipe))
    for file, (card, content) in forms.items():
        write_bytes(folder / card.model, content)
        write_json(folder / file, asdict(card))
    write_bytes(folder / int8.model, int8_model)
    return int8
