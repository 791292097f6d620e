"""A fitted alert, and its file: NumPy arrays and one JSON record, with no pickle."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from harness.alert.auxiliary import ROWS, AuxiliaryNetworks, Band, Spotter, SpotterCache, Verifier
from harness.alert.features import FEATURE_SETS, SECOND_LOOK, AlertInputs
from harness.alert.reliability import RELIABILITY, BoxModel
from harness.alert.trees import Trees
from harness.core.boxes import Array, Detections
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import check_version, read_bytes, write_bytes

Layers = tuple[tuple[Array, Array], ...]  # weights and biases, with ReLU between layers
ALERT_VERSION = 3
_MOST_BYTES = 64 * 2**20


class DamagedAlert(InputError):
    pass


@dataclass(frozen=True)
class FailureMeaning:
    """What counted as a failure when the alert was fitted."""

    confidence: float
    nms_iou: float | None
    match_iou: float
    frame_score: str
    failure_threshold: float
    classes: tuple[str, ...]


class Classifier(NamedTuple):
    """Its log odds of a failure are the sum of what the layers and the trees give."""

    layers: Layers
    trees: Trees | None = None

    def log_odds(self, rows: Array) -> Array:
        values = rows
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        weights, biases = self.layers[-1]
        odds = (values @ weights + biases)[:, 0]
        return np.asarray(odds + self.trees.log_odds(rows) if self.trees else odds)


def _trees(arrays: Mapping[str, Array], prefix: str) -> Trees:
    trees = Trees(*(arrays[f"{prefix}_{name}"] for name in Trees._fields))
    trees.check()
    return trees


def _auxiliary_networks(arrays: Mapping[str, Array]) -> AuxiliaryNetworks:
    band = Band(*map(int, arrays["spotter_band"]))
    if not 0 <= band.top < band.bottom <= ROWS:
        raise ValueError("the spotter's band lies outside the picture")
    models = arrays["spotter"].tobytes(), arrays["verifier"].tobytes()
    if any(model[4:8] != b"TFL3" for model in models):
        raise ValueError("its spotter or verifier is no TFLite model")
    return AuxiliaryNetworks(Spotter(models[0], band), Verifier(models[1]))


@dataclass(frozen=True, eq=False)
class Alert:
    network: str  # the fingerprint of the only network that it works for
    meaning: FailureMeaning
    features: str  # the names of its feature sets, joined by +
    classifier: Classifier
    threshold: float
    fitted_on: frozenset[str]  # episode keys
    held_out: dict[str, float]
    auxiliary: AuxiliaryNetworks | None = None  # for `second_look`
    boxes: BoxModel | None = None  # for `reliability`

    def probability(
        self, found: Detections, image: Array, spotter_cache: SpotterCache | None = None
    ) -> float:
        """That the detector has failed on this frame."""
        confidence, failure_threshold = self.meaning.confidence, self.meaning.failure_threshold
        inputs = AlertInputs(found, image, confidence, self.auxiliary, spotter_cache)
        parts = [
            self.boxes.describe(found, image, confidence, failure_threshold)
            if self.boxes and name == RELIABILITY
            else FEATURE_SETS[name](inputs)
            for name in self.features.split("+")
        ]
        return 0.5 + 0.5 * math.tanh(self.classifier.log_odds(np.concatenate(parts)[None])[0] / 2)

    @cached_property
    def fingerprint(self) -> str:
        return digest(
            self.features,
            self.meaning.confidence,
            self.threshold,
            *[self.meaning.failure_threshold] * bool(self.boxes),
            *map(np.ascontiguousarray, self._arrays().values()),
        )

    def _arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for number, (weights, biases) in enumerate(self.classifier.layers):
            arrays |= {f"weights_{number}": weights, f"biases_{number}": biases}
        if self.auxiliary:
            arrays["spotter_band"] = np.array(self.auxiliary.spotter.band, np.int32)
            for name, network in self.auxiliary._asdict().items():
                arrays[name] = np.frombuffer(network.model, np.uint8)
        if self.boxes:
            arrays |= {"scored": self.boxes.scored, "class_shares": self.boxes.class_shares}
        for prefix, trees in (
            ("frame", self.classifier.trees),
            ("box", self.boxes and self.boxes.trees),
        ):
            if trees:
                arrays |= {f"{prefix}_{name}": own for name, own in trees._asdict().items()}
        return arrays

    def to_bytes(self) -> bytes:
        record = {
            "format_version": ALERT_VERSION,
            "network": self.network,
            "meaning": asdict(self.meaning),
            "features": self.features,
            "layers": len(self.classifier.layers),
            "threshold": self.threshold,
            "held_out": self.held_out,
            "fitted_on": sorted(self.fitted_on),
        }
        arrays = {"record": np.frombuffer(json.dumps(record).encode(), np.uint8)} | self._arrays()
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
        return buffer.getvalue()

    def write(self, path: Path) -> None:
        write_bytes(path, self.to_bytes())

    @classmethod
    def read(cls, path: Path) -> "Alert":
        return cls.from_bytes(read_bytes(path), path)

    @classmethod
    def from_bytes(cls, content: bytes, place: Path) -> "Alert":
        try:
            return cls._parse(io.BytesIO(content), place)
        except (
            zipfile.BadZipFile,
            zlib.error,
            RuntimeError,
            OSError,
            KeyError,
            ValueError,
            TypeError,
            EOFError,
            MemoryError,
        ) as error:
            raise DamagedAlert(
                f"{place}: not an alert file ({error}). Fit it again with `eyechart alert fit`."
            ) from error

    @classmethod
    def _parse(cls, file: BinaryIO, place: Path) -> "Alert":
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > _MOST_BYTES:
            raise ValueError("it unpacks to more than 64 MB")
        file.seek(0)
        arrays = np.load(file, allow_pickle=False)
        record = json.loads(arrays["record"].tobytes())
        check_version(place, record["format_version"], ALERT_VERSION)
        names = set(str(record["features"]).split("+"))
        if not names <= {RELIABILITY, *FEATURE_SETS}:
            raise ValueError(f"unknown features {record['features']!r}")
        meaning = FailureMeaning(
            **record["meaning"] | {"classes": tuple(record["meaning"]["classes"])}
        )
        layers = tuple(
            (arrays[f"weights_{n}"], arrays[f"biases_{n}"]) for n in range(record["layers"])
        )
        auxiliary, boxes = _auxiliary_networks(arrays) if SECOND_LOOK in names else None, None
        if RELIABILITY in names:
            boxes = BoxModel(arrays["scored"], arrays["class_shares"], _trees(arrays, "box"))
        return cls(
            record["network"],
            meaning,
            record["features"],
            Classifier(layers, _trees(arrays, "frame") if "frame_leaves" in arrays else None),
            record["threshold"],
            frozenset(record["fitted_on"]),
            record["held_out"],
            auxiliary,
            boxes,
        )
