"""Writes a trained network as an int8 TFLite file with its card."""

import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from harness.detectors.card import CARD_FILE, Card, Decoding, Preprocessing
from harness.files import write_bytes, write_json
from harness.networks.graph import Graph
from harness.training.fit import MEAN, STD
from harness.training.recipe import Recipe
from harness.training.ssd import LEVELS, VARIANCE, Ssd
from harness.training.stream import CropStream

_WIDTH, _HEIGHT = 320, 240
_CALIBRATION_FRAMES = 64
_ENDS = (("min", np.min), ("max", np.max))


def _float_model(model: Ssd, example: torch.Tensor) -> bytes:
    import litert_torch

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "float.tflite")
        litert_torch.convert(model, (example,)).export(str(path))
        return path.read_bytes()


def _int8_model(float_model: bytes, stream: CropStream, seed: int) -> bytes:
    from ai_edge_quantizer import quantizer, recipe

    rng = np.random.default_rng([seed, 4])
    images = [
        stream.crop(_WIDTH, rng).image[None, :_HEIGHT].copy() for _ in range(_CALIBRATION_FRAMES)
    ]
    # With both extremes seen, the input's 256 steps are exactly the pixel values.
    images[0][0, 0, 0] = (0, 255, 0)
    tool = quantizer.Quantizer(bytearray(float_model))
    tool.load_quantization_recipe(recipe.static_wi8_ai8())
    # Given many frames at once, the quantizer averages their ranges, which clips the logits of
    # any head that is usually silent. So each frame is measured alone, and the extremes are kept.
    each = [
        tool.calibrate(
            {"serving_default": [{"args_0": ((image - MEAN) / STD).astype(np.float32)}]},
            num_threads=1,
        )
        for image in images
    ]
    ranges = {
        name: first
        | {
            end: widest([one[name][end] for one in each], axis=0)
            for end, widest in _ENDS
            if end in first
        }
        for name, first in each[0].items()
    }
    return bytes(tool.quantize(ranges).quantized_model)


def export(model: Ssd, recipe: Recipe, stream: CropStream, folder: Path) -> Card:
    example = torch.zeros(1, _HEIGHT, _WIDTH, 3)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(example)
    graph = Graph(folder, _int8_model(_float_model(model, example), stream, recipe.seed))
    # The converter shuffles outputs, but its signature still has them in order.
    signature = sorted(graph.model.signatureDefs[0].outputs, key=lambda output: bytes(output.name))
    boxes, scores = (graph.outputs.index(output.tensorIndex) for output in signature)
    content, features = graph.tapped(graph.backbone_layers())
    card = Card(
        name=recipe.name,
        model=f"{recipe.name}.tflite",
        classes=recipe.classes,
        preprocessing=Preprocessing(_WIDTH, _HEIGHT),
        decoding=Decoding(
            "ssd",
            {"boxes": boxes, "scores": scores},
            {"levels": LEVELS, "variances": [VARIANCE] * 4, "logits": True},
        ),
        features=features,
        width_multiplier=recipe.width,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        multiply_adds=counter.get_total_flops() // 2,
        rebuild=recipe.command,
    )
    write_bytes(folder / card.model, content)
    write_json(folder / CARD_FILE, asdict(card))
    return card
