"""Runs networks over samples for what an alert may learn from: features, and what went wrong."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.alert.inputs import AlertInputs, AuxiliaryNetworks
from harness.alert.spotter import SpotterCache
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.frames import Frame, Truth
from harness.core.progress import Progress
from harness.core.spool import Spool
from harness.metrics.evaluation import CORNERS, Evaluation
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.samples import Sample
from harness.runner.surveying import detect, survey

_FRAME_COLUMNS = ["episode_key", "frame", "condition", "severity"]
_MOST_HALF = float(np.finfo(np.float16).max)

FeatureKey = tuple[str, str] | str  # a network and a probe's name, or a name in `of_picture`


class Probe(NamedTuple):
    describe: Callable[[AlertInputs], Array]
    auxiliary: AuxiliaryNetworks | None = None


@dataclass(frozen=True)
class Watch:
    """What to bring back. A network's `confidence` is its operating point."""

    networks: Sequence[Network] = ()
    probes: Mapping[str, Mapping[str, Probe]] = field(default_factory=dict)  # by network and name
    of_picture: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict)


class _Note(NamedTuple):
    frame: tuple[str, int, str, float]
    truth: tuple[Truth, ...]
    detections: dict[str, Array]
    features: dict[FeatureKey, Array]


def _note(watch: Watch, frame: Frame, variant: Variant, image: Array) -> _Note:
    info, spotter_cache = frame.info, SpotterCache()
    note = _Note((info.episode_key, info.frame, variant.name, variant.severity), info.truth, {}, {})

    def keep(key: FeatureKey, values: Array) -> None:
        note.features[key] = np.clip(values, -_MOST_HALF, _MOST_HALF).astype(np.float16)

    for name, describe in watch.of_picture.items():
        keep(name, describe(image))
    for network in watch.networks:
        found = detect(network, image)
        columns = [found.boxes, found.confidences, found.labels]
        note.detections[network.name] = np.column_stack(columns).astype(np.float32)
        for name, probe in watch.probes[network.name].items():
            inputs = AlertInputs(found, image, network.confidence, probe.auxiliary, spotter_cache)
            keep((network.name, name), probe.describe(inputs))
    return note


def _numbered_rows(parts: Sequence[Sequence[object] | Array]) -> Array:
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


@dataclass(frozen=True)
class Observed:
    """A row for each picture, in the order that the samples give them."""

    frames: pd.DataFrame
    truth: pd.DataFrame
    detections: Mapping[str, pd.DataFrame]
    features: Mapping[FeatureKey, Array]

    def evaluate(
        self,
        network: Network,
        scoring: Scoring,
        alert: Array | float = np.nan,
        threshold: float = np.nan,
    ) -> Evaluation:
        frames = self.frames.assign(alert=alert, warning=lambda table: table["alert"] > threshold)
        found = self.detections[network.name]
        return Evaluation(frames, self.truth, found, network.classes, network.confidence, scoring)


def _detection_table(network: Network, found: Sequence[Array]) -> pd.DataFrame:
    values = np.concatenate(found)
    names = np.array([name or "" for name in network.classes])
    return pd.DataFrame(values[:, :5], columns=[*CORNERS, "confidence"]).assign(
        row=_numbered_rows(found), label=names[values[:, 5].astype(int)]
    )


def observe(
    samples: Sequence[Sample], watch: Watch, seed: int, workers: int, progress: Progress
) -> Observed:
    frames, truth, found = [], [], defaultdict(list)
    spools: dict[FeatureKey, Spool] = defaultdict(Spool)
    for note in survey(partial(_note, watch), samples, seed, workers, partial(progress, "Frames")):
        frames.append(note.frame)
        truth.append(note.truth)
        for name, rows in note.detections.items():
            found[name].append(rows)
        for key, values in note.features.items():
            spools[key].append(values[None])
    table = pd.DataFrame(frames, columns=_FRAME_COLUMNS).astype({"episode_key": "category"})
    boxes = pd.DataFrame([box for own in truth for box in own], columns=list(Truth._fields))
    return Observed(
        table.assign(frame_id=table.index, labelled=True),
        boxes.assign(frame_id=_numbered_rows(truth)),
        {one.name: _detection_table(one, found[one.name]) for one in watch.networks},
        {key: spool.rows() for key, spool in spools.items()},
    )
