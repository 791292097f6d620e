"""Completes the card of somebody else's detector from its model file."""

import struct
import zipfile
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import cv2

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.inference.card import CARD_FILE, Card, Preprocessing
from harness.inference.detections import Tensor
from harness.inference.runtime import is_onnx
from harness.networks.card_file import CardFile, PreprocessingSection
from harness.networks.labels import fitted_labels, parse_labels, read_labels
from harness.networks.layouts import Unknown, infer_layout
from harness.networks.model_files import ModelFile, OnnxFile, TfliteFile
from harness.networks.network import Network, UnnamedClasses
from harness.networks.trial import Crashed, trial_outputs, try_card

# How a damaged model shows itself, in our readers and in the runtimes.
_FAULTS = (
    ValueError,
    RuntimeError,
    LookupError,
    TypeError,
    ArithmeticError,
    struct.error,
    zipfile.BadZipFile,
    cv2.error,
)
_YOLO_NORMALISATION = ((0.0,), (255.0,))
_NOTHING_NEEDED = "the pixels themselves, since the input is quantized"


class _Broken(Network):
    """It has no card. A run records it as broken, and goes on with the others."""

    def open(self, threads: int = 1) -> NoReturn:
        raise InputError(self.inferred["fault"])


class _Inference:
    def __init__(self, home: Path, file: ModelFile, card_file: CardFile) -> None:
        self.home, self.file, self.card_file = home, file, card_file
        self.sources: dict[str, str] = {}
        self.label_files: list[Path] = []

    def _size(self, spec: PreprocessingSection) -> tuple[int, int]:
        shapes = self.file.input_shapes
        shape = shapes[0] if len(shapes) == 1 and len(shapes[0]) == 4 else (0, 0, 0, 0)
        channels_last = shape[3] == 3 and isinstance(self.file, TfliteFile)
        if shape[0] > 1 or not (channels_last or shape[1] == 3):
            raise InputError(
                f"{self.file.path}: its input is {', '.join(str(list(one)) for one in shapes)}. "
                "Export it for one colour image: [1, 3, height, width], or for TFLite also "
                "[1, height, width, 3]."
            )
        height, width = shape[1:3] if channels_last else shape[2:]
        size = spec.width or width, spec.height or height
        if not all(size):
            raise Unknown("takes any size. Give `preprocessing.width` and `preprocessing.height`")
        if width and height and size != (width, height):
            raise InputError(
                f"{self.home}: preprocessing: the model's input is {width}×{height}. "
                "Give that size, or none."
            )
        return size

    def _preprocessing(self, size: tuple[int, int], is_yolo: bool) -> Preprocessing:
        spec = self.card_file.preprocessing
        parts: dict[str, Any] = {"resize": "letterbox"} if is_yolo else {}
        parts |= spec.model_dump(exclude_unset=True) | {"width": size[0], "height": size[1]}
        if spec.mean is None and not self.file.is_float:
            self.sources["normalisation"] = _NOTHING_NEEDED
        elif spec.mean is None:
            known = self.file.normalisation()
            if known is None and not is_yolo:
                raise Unknown(
                    "takes floats, and does not say how pixels are scaled. "
                    "Give `preprocessing.mean` "
                    "and `preprocessing.std`: 127.5 and 127.5 for -1 to 1, 0 and 255 for 0 to 1"
                )
            (parts["mean"], parts["std"]), self.sources["normalisation"] = known or (
                _YOLO_NORMALISATION,
                "YOLO's rule",
            )
        return Preprocessing(**parts)

    def _classes(self, labels: Path | None, count: int | None) -> tuple[str | None, ...]:
        if self.card_file.classes is not None:
            return fitted_labels(f"{self.home}: classes", self.card_file.classes, count)
        if path := self.home.parent / self.card_file.labels if self.card_file.labels else labels:
            self.label_files.append(path)
            return read_labels(path, count)
        if self.file.labels is None:
            return ()
        self.sources["classes"] = "embedded metadata"
        return parse_labels(f"{self.file.path}: its embedded label file", self.file.labels, count)

    def _tapped(
        self, outputs: list[Tensor], most_boxes: int | None
    ) -> tuple[bytes, tuple[int, ...]]:
        wanted = self.card_file.features
        if wanted is None:
            wanted = tuple(self.file.backbone)
            if wanted:
                # Fused layers carry every name they had; the last is the most telling.
                self.sources["features"] = ", ".join(name.rpartition(";")[2] for name in wanted)
        names = {one: self._layer(one) for one in wanted if isinstance(one, str)}
        for place in wanted:
            if isinstance(place, int) and (
                place >= len(outputs) or outputs[place].values.ndim != 3
            ):
                raise InputError(
                    f"{self.home}: features: output {place} is no layer. Give a layer's name."
                )
        model, places = self.file.prepared(list(names.values()), most_boxes)
        place_of = dict(zip(names, places, strict=True))
        return model, tuple(place_of[one] if isinstance(one, str) else one for one in wanted)

    def _layer(self, name: str) -> str:
        layers = self.file.layers
        found = [name] if name in layers else [layer for layer in layers if layer.endswith(name)]
        if len(found) != 1:
            near = found[:3] or get_close_matches(name, layers, 3, 0)
            raise InputError(
                f"{self.home}: features: {len(found)} layers are called '{name}'. "
                f"Give one, such as: {', '.join(near)}."
            )
        return found[0]

    @property
    def _name(self) -> str:
        is_named_card = self.home not in (self.file.path, self.home.with_name(CARD_FILE))
        return self.card_file.name or (self.home if is_named_card else self.file.path).stem

    def network(self, labels: Path | None) -> Network:
        try:
            return self._working(labels)
        except Crashed as crash:
            fault = f"{self.file.path}: {crash}. Export or copy it again."
            if not (classes := self._classes(labels, None)):
                raise InputError(fault) from crash
            fingerprint, confidence = digest(self.file.content), self.card_file.confidence
            return _Broken(self._name, classes, fingerprint, confidence, inferred={"fault": fault})

    def _working(self, labels: Path | None) -> Network:
        card_file, file = self.card_file, self.file
        size = self._size(card_file.preprocessing)
        outputs = trial_outputs(file.path.name, file.content, size)
        decoding, count, nms_iou = infer_layout(card_file.decoding, file, outputs, size)
        if card_file.decoding.kind is None:
            self.sources["decoding"] = (
                "embedded metadata" if file.ssd_options else "the graph's outputs"
            )
        model, features = self._tapped(outputs, decoding.options.get("max_detections"))
        card: Card = card_file.filled(
            name=self._name,
            model=card_file.model or file.path.name,
            preprocessing=self._preprocessing(size, decoding.kind in ("yolo", "rows")),
            classes=self._classes(labels, count),
            decoding=decoding,
            features=features,
            nms_iou=card_file.nms_iou
            if "nms_iou" in card_file.model_fields_set
            else nms_iou or card_file.nms_iou,
        )
        most_boxes = ((file.postprocess or {}) | decoding.options).get("max_detections")
        network = replace(
            Network.of_model(card, model), most_boxes=most_boxes, inferred=self.sources
        )
        if not card.classes:
            raise UnnamedClasses(
                f"{file.path}: does not name its {count or 'own'} classes. "
                "Give them with --labels FILE.",
                network,
            )
        # A card that does not fit its model is refused here, before any work is done.
        try_card(card, model)
        return network


def infer_network(
    home: Path, path: Path, content: bytes, card_file: CardFile, labels: Path | None
) -> Network:
    """`home` is the card's path, or the model's where it has no card."""
    try:
        file = OnnxFile(path, content) if is_onnx(path.name) else TfliteFile(path, content)
        inference = _Inference(home, file, card_file)
        return replace(inference.network(labels), files=tuple(inference.label_files))
    except Unknown as unknown:
        where = f"a card, {path.with_suffix('.json')}" if home == path else home
        raise InputError(f"{path}: {unknown}, in {where}.") from unknown
    except _FAULTS as error:
        cause = " ".join(str(error).split()).rstrip(".")
        remedy = "Export or copy it again" if home == path else f"Check {home} against it"
        raise InputError(f"{path}: cannot be run: {cause:.300}. {remedy}.") from error
