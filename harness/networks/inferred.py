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
from harness.inference.card import CARD_FILE, Card, Decoding, Preprocessing
from harness.inference.card_parser import PartialCard
from harness.inference.decoders import Family, Inferred, MissingKey, Trial, decoders
from harness.networks.labels import Classes, fitted_labels, parse_labels, read_labels
from harness.networks.model_files import ModelFile, Tapped, TfliteFile, read_model_file
from harness.networks.network import Network, UnnamedClasses
from harness.networks.trial import Crashed, trial_outputs

# How a damaged model shows itself, in our readers and in the runtimes.
_BUILTIN_FAULTS = (ValueError, RuntimeError, LookupError, TypeError, ArithmeticError)
_FAULTS = (*_BUILTIN_FAULTS, struct.error, zipfile.BadZipFile, cv2.error)


class _Broken(Network):
    """It has no card. A run records it as broken, and goes on with the others."""

    def open(self, threads: int = 1) -> NoReturn:
        raise InputError(self.inferred["fault"])


class _CardBuilder:
    def __init__(
        self, card_path: Path, file: ModelFile, stated: PartialCard, labels: Path | None
    ) -> None:
        self.card_path, self.file, self.stated = card_path, file, stated
        self.labels = card_path.parent / stated.labels if stated.labels else labels
        if "classes" in stated.keys:
            self.labels = None
        is_named_card = card_path not in (file.path, card_path.with_name(CARD_FILE))
        self.name = stated.keys.get("name") or (card_path if is_named_card else file.path).stem
        self.inferred: dict[str, str] = {}  # what was worked out, and from what

    def _size(self) -> tuple[int, int]:
        shapes, stated = self.file.input_shapes, self.stated.preprocessing
        shape = shapes[0] if len(shapes) == 1 and len(shapes[0]) == 4 else (0, 0, 0, 0)
        channels_last = shape[3] == 3 and isinstance(self.file, TfliteFile)
        if shape[0] > 1 or not (channels_last or shape[1] == 3):
            raise InputError(
                f"{self.file.path}: its input is {', '.join(str(list(one)) for one in shapes)}. "
                "Export it for one colour image: [1, 3, height, width], or for TFLite also "
                "[1, height, width, 3]."
            )
        height, width = shape[1:3] if channels_last else shape[2:]
        size = stated.get("width", width), stated.get("height", height)
        if not all(size):
            raise MissingKey(
                "takes any size. Give `preprocessing.width` and `preprocessing.height`"
            )
        if width and height and size != (width, height):
            raise InputError(
                f"{self.card_path}: preprocessing: the model's input is {width}×{height}. "
                "Give that size, or none."
            )
        return size

    def _layer(self, name: str) -> str:
        layers = self.file.layers
        found = [name] if name in layers else [layer for layer in layers if layer.endswith(name)]
        if len(found) != 1:
            near = found[:3] or get_close_matches(name, layers, 3, 0)
            raise InputError(
                f"{self.card_path}: features: {len(found)} layers are called '{name}'. "
                f"Give one, such as: {', '.join(near)}."
            )
        return found[0]

    def _tapped(self) -> Tapped:
        """Its `indices` are the card's features."""
        wanted = self.stated.keys.get("features", self.file.backbone)
        if wanted and "features" not in self.stated.keys:
            # Fused layers carry every name they had; the last is the most telling.
            self.inferred["features"] = ", ".join(name.rpartition(";")[2] for name in wanted)
        names = {one: self._layer(one) for one in wanted if isinstance(one, str)}
        most_boxes = self.stated.decoding.get("options", {}).get("max_detections")
        tapped = self.file.tapped(list(names.values()), most_boxes)
        index_of = dict(zip(names, tapped.indices, strict=True))
        return tapped._replace(indices=tuple(index_of.get(one, one) for one in wanted))

    def _kind(self, trial: Trial) -> str:
        if kind := self.stated.decoding.get("kind"):
            return str(kind)
        kinds = [kind for kind, decoder in decoders().items() if decoder.recognises(trial)]
        if len(kinds) != 1:
            shapes = ", ".join(str([1, *output.values.shape]) for output in trial.outputs)
            raise MissingKey(
                f"has outputs of {shapes}, which are those of no detector that eyechart knows. "
                f"If it is one, give `decoding.kind` ({', '.join(decoders())})"
            )
        has_metadata = trial.embedded.ssd_options
        self.inferred["decoding"] = "embedded metadata" if has_metadata else "the graph's outputs"
        return kinds[0]

    def _decoding(self, trial: Trial) -> tuple[Decoding, Inferred]:
        kind, stated = self._kind(trial), self.stated.decoding
        decoder = decoders()[kind]
        decoder.check(kind, stated)
        indices = stated.get("outputs") or decoder.locate(trial)
        outputs = {name: trial.outputs[n] for name, n in indices.items() if n < len(trial.outputs)}
        if len(outputs) < len(decoder.outputs):
            raise MissingKey(
                f"has {len(trial.outputs)} outputs, and does not show which are its "
                f"{', '.join(decoder.outputs)}. Give their indices, from 0, in `decoding.outputs`"
            )
        inferred = decoder.infer(trial, outputs, stated.get("options", {}))
        return Decoding(kind, indices, inferred.options), inferred

    def _normalisation(self, family: Family) -> dict[str, Any]:
        if not self.file.is_float:
            self.inferred["normalisation"] = "the pixels themselves, since the input is quantized"
            return {"mean": None, "std": None}
        if known := self.file.normalisation():
            (mean, std), self.inferred["normalisation"] = known
            return {"mean": mean, "std": std}
        if "mean" not in family.preprocessing:
            raise MissingKey(
                "takes floats, and does not say how pixels are scaled. Give `preprocessing.mean` "
                "and `preprocessing.std`: 127.5 and 127.5 for -1 to 1, 0 and 255 for 0 to 1"
            )
        self.inferred["normalisation"] = f"{family.name}'s rule"
        return {}

    def _preprocessing(self, size: tuple[int, int], family: Family) -> Preprocessing:
        stated = self.stated.preprocessing
        parts = dict(family.preprocessing) | (
            {} if "mean" in stated else self._normalisation(family)
        )
        parts["width"], parts["height"] = size
        return Preprocessing(**parts | stated)

    def _classes(self, count: int | None) -> Classes:
        if "classes" in self.stated.keys:
            return fitted_labels(f"{self.card_path}: classes", self.stated.keys["classes"], count)
        if self.labels:
            return read_labels(self.labels, count)
        if (embedded := self.file.embedded.labels) is None:
            return ()
        self.inferred["classes"] = "embedded metadata"
        return parse_labels(f"{self.file.path}: its embedded label file", embedded, count)

    def _working(self) -> Network:
        file, size, tapped = self.file, self._size(), self._tapped()
        outputs = trial_outputs(file.path.name, tapped.model, tapped.output_names, size)
        for index in tapped.indices:
            if index >= len(outputs) or outputs[index].values.ndim != 3:
                raise InputError(
                    f"{self.card_path}: features: output {index} is no layer. Give a layer's name."
                )
        decoding, inferred = self._decoding(
            Trial(file.embedded, size, outputs[: len(file.output_names)])
        )
        defaults: dict[str, Any] = {"model": file.path.name, "nms_iou": inferred.family.nms_iou}
        resolved: dict[str, Any] = {
            "name": self.name,
            "preprocessing": self._preprocessing(size, inferred.family),
            "classes": self._classes(inferred.classes),
            "decoding": decoding,
            "features": tapped.indices,
            "output_names": tapped.output_names,
        }
        card = Card(**defaults | self.stated.keys | resolved)
        most_boxes = (file.embedded.postprocess | decoding.options).get("max_detections")
        network = Network.of_model(
            card, tapped.model, most_boxes=most_boxes, inferred=self.inferred
        )
        if not card.classes:
            raise UnnamedClasses(
                f"{file.path}: does not name its {inferred.classes or 'own'} classes. "
                "Give them with --labels FILE.",
                network,
            )
        # A card that does not fit its model is refused here, before any work is done.
        decoders()[decoding.kind].build(card)(outputs)
        return network

    def network(self) -> Network:
        try:
            network = self._working()
        except Crashed as crash:
            fault = f"{self.file.path}: {crash}. Export or copy it again."
            if not (classes := self._classes(None)):
                raise InputError(fault) from crash
            confidence = self.stated.keys.get("confidence", Card.confidence)
            fingerprint = digest(self.file.content)
            network = _Broken(
                self.name, classes, fingerprint, confidence, inferred={"fault": fault}
            )
        return replace(network, files=(self.labels,)) if self.labels else network


def infer_network(
    card_path: Path, path: Path, content: bytes, stated: PartialCard, labels: Path | None
) -> Network:
    """`card_path` is the model's own `path` where it has no card."""
    try:
        return _CardBuilder(card_path, read_model_file(path, content), stated, labels).network()
    except MissingKey as missing:
        where = f"a card, {path.with_suffix('.json')}" if card_path == path else card_path
        raise InputError(f"{path}: {missing}, in {where}.") from missing
    except _FAULTS as error:
        cause = " ".join(str(error).split()).rstrip(".")
        remedy = "Export or copy it again" if card_path == path else f"Check {card_path} against it"
        raise InputError(f"{path}: cannot be run: {cause:.300}. {remedy}.") from error
