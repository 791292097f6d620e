"""Finds which files belong together, as a card, its model and its alert, and loads them."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import InputError
from harness.core.files import read_json
from harness.inference.card import ALERT_FILE, CARD_FILE
from harness.inference.card_parser import PartialCard, parse_card
from harness.inference.runtimes import model_paths, read_model, runtimes
from harness.networks.network import Network, Size
from harness.networks.saved_rcnn import RCNN_FILE, SavedRcnn
from harness.sources.datasets.listing import names_in

_LFS_POINTER = b"version https://git-lfs"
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


class _Files(NamedTuple):
    card_path: Path  # the model's own path, where it has no card
    model: Path
    stated: PartialCard
    is_model_named: bool  # by the user, so that their labels come before its card's


def _rcnn_file(path: Path) -> Path | None:
    weights = path / RCNN_FILE if path.is_dir() else path
    return (
        weights if weights.suffix.lower() == Path(RCNN_FILE).suffix and weights.is_file() else None
    )


def _files_at(path: Path) -> _Files:
    if path.is_dir() and (path / CARD_FILE).exists():
        path /= CARD_FILE
    elif path.is_dir():
        path = model_file(path / CARD_FILE, PartialCard())
    elif path.suffix == ".bin" and path.with_suffix(".param").is_file():
        path = path.with_suffix(".param")
    card = path if path.suffix.lower() == ".json" else card_beside(path)
    stated = read_card_file(card) if card else PartialCard({"model": path.name})
    return _Files(card or path, model_file(card or path, stated), stated, card != path)


def _as_written(stated: PartialCard, model: bytes) -> Network | None:
    """For a card that eyechart wrote in full, whose model needs no trial."""
    card = stated.complete()
    if card is None or not card.classes:
        return None
    if stated.resolved is None:
        has_options = {"levels", "variances", "logits"} <= card.decoding.options.keys()
        is_trained_here = card.rebuild and has_options and card.model.endswith(".tflite")
        return Network.of_model(card, model) if is_trained_here else None
    facts = dict(stated.resolved)
    fingerprint = facts.pop("fingerprint", None)
    network = Network.of_model(card, model, **facts)
    return network if network.fingerprint == fingerprint else None


def needs_labels(path: Path) -> bool:
    """Whether neither its card nor its model names its classes."""
    from harness.networks.inferred import open_model_file

    if _rcnn_file(path):
        return False
    _, model, stated, _ = _files_at(path)
    return not ("classes" in stated.keys or stated.labels or open_model_file(model).labels)


def takes_any_size(path: Path) -> bool:
    from harness.networks.inferred import open_model_file

    if _rcnn_file(path):
        return False
    return any(0 in shape[1:] for shape in open_model_file(_files_at(path).model).input_shapes)


def load_path(path: Path, labels: Path | None = None, size: Size | None = None) -> Network:
    """`path` is a model file, a card, or a folder that holds either."""
    if weights := _rcnn_file(path):
        if size:
            raise InputError(f"{path}: takes the size that it was trained at.")
        rcnn = Network.of_rcnn(SavedRcnn.read(weights))
        return replace(rcnn, alert_file=alert_beside(weights), files=(weights,))
    card_path, file, stated, is_model_named = _files_at(path)
    if labels and is_model_named:
        keys = {key: value for key, value in stated.keys.items() if key != "classes"}
        stated = replace(stated, keys=keys, labels=None)
    if size:
        sides = {"width": size[0], "height": size[1]}
        stated = replace(stated, preprocessing=stated.preprocessing | sides)
    model = read_model(file)
    if any(_LFS_POINTER in end for end in (model[:200], model[-200:])):
        raise InputError(f"{file}: a Git LFS pointer, not the model. Run `git lfs pull`.")
    network = None if size else _as_written(stated, model)
    if network is None:
        from harness.networks.inferred import infer_network

        network = infer_network(card_path, file, model, stated, labels)
    files = tuple(dict.fromkeys((*model_paths(file), card_path, *network.files)))
    return replace(network, files=files, alert_file=alert_beside(card_path))
