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
from typing import BinaryIO

import numpy as np

from harness.alert.auxiliary import ROWS, AuxiliaryNetworks, Band, Spotter, SpotterCache, Verifier
from harness.alert.features import FEATURE_SETS, SECOND_LOOK, AlertInputs
from harness.core.boxes import Array, Detections
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import check_version, read_bytes, write_bytes

Layers = tuple[tuple[Array, Array], ...]  # weights and biases, with ReLU between layers
ALERT_VERSION = 2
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


def logits(layers: Layers, features: Array) -> Array:
    for weights, biases in layers[:-1]:
        features = np.maximum(features @ weights + biases, 0)
    weights, biases = layers[-1]
    return np.asarray((features @ weights + biases)[..., 0])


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
    features: str
    layers: Layers
    threshold: float
    fitted_on: frozenset[str]  # episode keys
    held_out: dict[str, float]
    auxiliary: AuxiliaryNetworks | None = None  # for `second_look`

    def probability(
        self, found: Detections, image: Array, spotter_cache: SpotterCache | None = None
    ) -> float:
        """That the detector has failed on this frame."""
        inputs = AlertInputs(found, image, self.meaning.confidence, self.auxiliary, spotter_cache)
        logit = float(logits(self.layers, FEATURE_SETS[self.features](inputs)))
        return 0.5 + 0.5 * math.tanh(logit / 2)

    @cached_property
    def fingerprint(self) -> str:
        return digest(
            self.features,
            self.meaning.confidence,
            self.threshold,
            *map(np.ascontiguousarray, self._arrays().values()),
        )

    def _arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for number, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights_{number}": weights, f"biases_{number}": biases}
        if self.auxiliary:
            arrays["spotter_band"] = np.array(self.auxiliary.spotter.band, np.int32)
            for name, network in self.auxiliary._asdict().items():
                arrays[name] = np.frombuffer(network.model, np.uint8)
        return arrays

    def to_bytes(self) -> bytes:
        record = {
            "format_version": ALERT_VERSION,
            "network": self.network,
            "meaning": asdict(self.meaning),
            "features": self.features,
            "layers": len(self.layers),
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
        if record["features"] not in FEATURE_SETS:
            raise ValueError(f"unknown features {record['features']!r}")
        meaning = FailureMeaning(
            **record["meaning"] | {"classes": tuple(record["meaning"]["classes"])}
        )
        return cls(
            record["network"],
            meaning,
            record["features"],
            tuple((arrays[f"weights_{n}"], arrays[f"biases_{n}"]) for n in range(record["layers"])),
            record["threshold"],
            frozenset(record["fitted_on"]),
            record["held_out"],
            _auxiliary_networks(arrays) if record["features"] == SECOND_LOOK else None,
        )
