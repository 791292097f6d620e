"""Completes the card of somebody else's detector from its model file."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import cv2

from harness.core.boxes import Tensor
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.workers import Crashed
from harness.inference.card import CARD_FILE, USUAL_CONFIDENCE, Card, Decoding, Preprocessing
from harness.inference.card_parser import PartialCard
from harness.inference.decoders import Family, Inferred, MissingKey, Trial, decoders
from harness.inference.decoders.steps import ZERO_TO_ONE
from harness.inference.runtimes import default_runtime, read_model, runtime_name
from harness.networks.labels import Classes, fitted_labels, parse_labels, read_labels
from harness.networks.model_files import ModelFile, Tapped, input_shape, read_model_file
from harness.networks.network import Network, Size, UnnamedClasses
from harness.networks.normalisation import infer_normalisation
from harness.networks.trial import trial_outputs

# How a damaged model shows itself, in our readers and in the runtimes.
_BUILTIN_FAULTS = (ValueError, RuntimeError, LookupError, TypeError, ArithmeticError)
_FAULTS = (*_BUILTIN_FAULTS, struct.error, zipfile.BadZipFile, cv2.error)
_TRIAL_SIDE = 320
_ASK_FOR_SIZE = (
    "does not show its input's size. Give --input-size, "
    "or `preprocessing.width` and `preprocessing.height`"
)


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
        self.runtime = stated.keys.get("runtime") or default_runtime(file.path.name)
        self.shape = input_shape(
            file, [stated.preprocessing.get(key) for key in ("width", "height")]
        )
        self.inferred: dict[str, str] = {}  # what was worked out, and from what

    @property
    def _name(self) -> str:
        path = self.file.path
        if self.card_path not in (path, self.card_path.with_name(CARD_FILE)):
            path = self.card_path
        # Ultralytics gives every NCNN model this one name, in a folder named after it.
        name = path.absolute().parent.name if path.name == "model.ncnn.param" else path.stem
        return str(self.stated.keys.get("name") or name.removesuffix(".ncnn"))

    def _layer(self, name: str) -> str:
        layers = self.file.embedded.layers
        found = [name] if name in layers else [layer for layer in layers if layer.endswith(name)]
        if len(found) != 1:
            near = found[:3] or get_close_matches(name, layers, 3, 0)
            raise InputError(
                f"{self.card_path}: features: {len(found)} layers are called '{name}'. "
                + (f"Give one, such as: {', '.join(near)}." if near else "Take the key out.")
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
        if not kinds:
            shapes = ", ".join(str([1, *output.values.shape]) for output in trial.outputs)
            raise MissingKey(
                f"has outputs of {shapes}, which are those of no detector that eyechart knows. "
                f"If it is one, give `decoding.kind` ({', '.join(decoders())})"
            )
        has_metadata = trial.embedded.ssd_options or trial.embedded.is_ultralytics
        self.inferred["decoding"] = "embedded metadata" if has_metadata else "the graph's outputs"
        return max(kinds, key=lambda kind: decoders()[kind].precedence)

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

    def _preprocessing(self, size: Size, family: Family) -> tuple[Preprocessing, dict[str, str]]:
        """And where each part of it that the card does not give came from."""
        stated, makers = self.stated.preprocessing, f"{family.name}'s rule"
        parts: dict[str, Any] = {**family.preprocessing, "width": size[0], "height": size[1]}
        sources = {key: makers if key in parts else "the default" for key in ("resize", "channels")}
        if self.shape.channels == 1:
            parts["channels"], sources["channels"] = "grey", "the input's shape"
        if "mean" not in stated:
            scaling, sources["normalisation"] = infer_normalisation(self.file, family)
            parts["mean"], parts["std"] = scaling or (None, None)
        assumed = {key: sources[key] for key in sources if key not in stated}
        return Preprocessing(**parts | stated), assumed

    def _classes(self, count: int | None) -> Classes:
        if "classes" in self.stated.keys:
            return fitted_labels(f"{self.card_path}: classes", self.stated.keys["classes"], count)
        if self.labels:
            return read_labels(self.labels, count)
        if self.file.labels is None:
            return ()
        self.inferred["classes"] = "embedded metadata"
        return parse_labels(f"{self.file.path}: its embedded label file", self.file.labels, count)

    def _tried(self, tapped: Tapped, size: Size) -> tuple[list[Tensor], Decoding, Inferred]:
        spec = Preprocessing(*size, channels="grey" if self.shape.channels == 1 else "rgb")
        with suppress(MissingKey):  # the family is not known yet, and most take 0 to 1
            spec, _ = self._preprocessing(size, Family(normalisation=ZERO_TO_ONE))
        outputs = trial_outputs(self.runtime, tapped.model, tapped.output_names, spec)
        for index in tapped.indices:
            if index >= len(outputs) or outputs[index].values.ndim != 3:
                raise InputError(
                    f"{self.card_path}: features: output {index} is no layer. Give a layer's name."
                )
        named = sum(map(bool, self._classes(None))) or None
        own = outputs[: len(self.file.embedded.output_names)]
        return outputs, *self._decoding(Trial(self.file.embedded, size, own, named))

    def _family_size(self, tapped: Tapped) -> Size:
        """For a model that takes any size, and does not say which it was made for."""
        try:
            family = self._tried(tapped, (_TRIAL_SIDE, _TRIAL_SIDE))[2].family
        except (MissingKey, Crashed, RuntimeError) as error:
            raise MissingKey(_ASK_FOR_SIZE) from error
        if family.side is None:
            raise MissingKey(_ASK_FOR_SIZE)
        self.inferred["size"] = f"{family.name}'s usual size, since the model takes any"
        return family.side, family.side

    def _working(self) -> Network:
        file, tapped = self.file, self._tapped()
        size = self.shape.size or self._family_size(tapped)
        outputs, decoding, inferred = self._tried(tapped, size)
        preprocessing, sources = self._preprocessing(size, inferred.family)
        sources |= {"size": self.shape.source or "", "family": inferred.family.name}
        defaults: dict[str, Any] = {
            "model": file.path.name,
            "nms_iou": inferred.family.nms_iou,
            "confidence": decoders()[decoding.kind].confidence(decoding.options),
        }
        resolved: dict[str, Any] = {
            "name": self._name,
            "preprocessing": preprocessing,
            "classes": self._classes(inferred.classes),
            "decoding": decoding,
            "features": tapped.indices,
            "runtime": self.runtime,
            "output_names": tapped.output_names,
        }
        card = Card(**defaults | self.stated.keys | resolved)
        self.inferred |= {key: source for key, source in sources.items() if source}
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
        runtime_name(self.file.path.name, self.runtime)  # says what to install, if it is missing
        if (task := self.file.embedded.exporter.get("task", "detect")) != "detect":
            raise InputError(
                f"{self.file.path}: its task is '{task}'. Export a model whose task is 'detect'."
            )
        try:
            network = self._working()
        except Crashed as crash:
            fault = f"{self.file.path}: {crash}. Export or copy it again."
            if not (classes := self._classes(None)):
                raise InputError(fault) from crash
            confidence = self.stated.keys.get("confidence", USUAL_CONFIDENCE)
            fingerprint = digest(self.file.content)
            network = _Broken(
                self._name, classes, fingerprint, confidence, inferred={"fault": fault}
            )
        return replace(network, files=tuple(filter(None, (*self.file.other_files, self.labels))))


@contextmanager
def _explained(card_path: Path, path: Path, stated: PartialCard) -> Iterator[None]:
    try:
        yield
    except MissingKey as missing:
        where = f"a card, {path.with_suffix('.json')}" if card_path == path else card_path
        raise InputError(f"{path}: {missing}, in {where}.") from missing
    except _FAULTS as error:
        cause = " ".join(str(error).split()).rstrip(".")
        remedy = "Export or copy it again" if card_path == path else f"Check {card_path} against it"
        if any(stated.preprocessing.get(side, 0) % 32 for side in ("width", "height")):
            remedy += ", or try an input size that is a multiple of 32"
        raise InputError(f"{path}: cannot be run: {cause:.300}. {remedy}.") from error


def open_model_file(path: Path) -> ModelFile:
    with _explained(path, path, PartialCard()):
        return read_model_file(path, read_model(path))


def infer_network(
    card_path: Path, path: Path, content: bytes, stated: PartialCard, labels: Path | None
) -> Network:
    """`card_path` is the model's own `path` where it has no card."""
    with _explained(card_path, path, stated):
        return _CardBuilder(card_path, read_model_file(path, content), stated, labels).network()
