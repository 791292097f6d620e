"""Which files belong together: a card, its model and its alert."""

import shlex
from pathlib import Path

from harness.core.errors import InputError
from harness.core.files import read_json
from harness.inference.card import ALERT_FILE, CARD_FILE
from harness.inference.card_parser import PartialCard, parse_card
from harness.inference.runtimes import runtimes
from harness.sources.datasets.listing import names_in

MODEL_SUFFIXES = tuple(dict.fromkeys(runtime.suffix for runtime in runtimes().values()))
PYTORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".torchscript")


def is_card(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    if path.name == CARD_FILE:
        return True
    content = read_json(path)
    telling = {"model", "preprocessing", "decoding", "features"}
    return isinstance(content, dict) and bool(content.keys() & telling) and "images" not in content


def read_card_file(path: Path) -> PartialCard:
    return parse_card(read_json(path), path)


def _refuse_pytorch(path: Path) -> Path:
    if path.suffix.lower() in PYTORCH_SUFFIXES:
        raise InputError(
            f"{path}: a PyTorch checkpoint, which can run any code when it is opened. Export it, "
            "and give the result. For Ultralytics: "
            f"yolo export model={shlex.quote(str(path))} format=onnx (or format=ncnn, or tflite)"
        )
    return path


def model_file(card_path: Path, stated: PartialCard) -> Path:
    """The one that the card names, or that has the card's name, or the only one there."""
    folder = card_path.parent
    if stated.keys.get("model"):
        return _refuse_pytorch(folder / stated.keys["model"])
    # pnnx leaves a graph in a format of its own beside NCNN's.
    names = [name for name in names_in(folder, MODEL_SUFFIXES) if ".pnnx." not in name]
    names = [name for name in names if Path(name).stem == card_path.stem] or names
    names = names or names_in(folder, PYTORCH_SUFFIXES)[:1]
    if len(names) != 1:
        raise InputError(
            f"{folder}: holds {len(names)} model files ({', '.join(names[:5] or MODEL_SUFFIXES)}). "
            "Give the path of one, or name it in a card's `model`."
        )
    return _refuse_pytorch(folder / names[0])


def card_beside(model: Path) -> Path | None:
    for path in (model.with_suffix(".json"), model.with_name(CARD_FILE)):
        if is_card(path) and model_file(path, read_card_file(path)) == model:
            return path
    return None


def alert_beside(path: Path) -> Path:
    """`path` is a card's, or that of a model which has none."""
    return path.with_name(ALERT_FILE if path.name == CARD_FILE else f"{path.stem}.{ALERT_FILE}")
