"""Runs networks over samples for what an alert may learn from: features, and what went wrong."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from harness.alert.auxiliary import AuxiliaryNetworks
from harness.alert.features import AlertInputs
from harness.core.boxes import Array
from harness.core.spool import Spool
from harness.fitting.classifier import MOST_TREE_COLUMNS
from harness.metrics.evaluation import Evaluation
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample, units_of
from harness.runner.tables import TableBuilder, network_record
from harness.runner.units import FrameView, Hook

_MOST_HALF = float(np.finfo(np.float16).max)


class Probe(NamedTuple):
    """Takes one set of features from a network's answer, or with no network from the image."""

    describe: Callable[..., Array]
    network: str = ""
    auxiliary: AuxiliaryNetworks | None = None


def _describe(
    probes: Sequence[Probe], confidences: Mapping[str, float], view: FrameView
) -> dict[str, Array]:
    features = {}
    for index, (describe, network, auxiliary) in enumerate(probes):
        if network:
            found, confidence = view.detect(network), confidences[network]
            values = describe(
                AlertInputs(found, view.image, confidence, auxiliary, view.spotter_cache)
            )
        else:
            values = describe(view.image)
        if len(values) > MOST_TREE_COLUMNS:  # to save room. Only trees would notice the rounding
            values = np.clip(values, -_MOST_HALF, _MOST_HALF).astype(np.float16)
        features[str(index)] = values[None]
    return features


@dataclass(frozen=True)
class Observed:
    """A row for each picture, in the order that the samples give them."""

    tables: TableBuilder
    features: Mapping[Any, Array]  # under the probes' own keys
    stretch: Array

    def evaluate(
        self,
        network: Network,
        scoring: Scoring,
        alert: Array | float = np.nan,
        threshold: float = np.nan,
    ) -> Evaluation:
        records = [network_record(network)]
        frames = self.tables.frames(records)
        frames = frames.assign(alert=alert, warning=lambda table: table["alert"] > threshold)
        truth, found = self.tables.truth(), self.tables.detections(frames, records)
        return Evaluation(
            frames, truth, found, network.classes, network.confidence, scoring, network.matching
        )


def observe(
    samples: Sequence[Sample],
    networks: Sequence[Network],
    probes: Mapping[Any, Probe],
    pipeline: Pipeline,
    stage: str = "Frames",
) -> Observed:
    """A network's `confidence` is its operating point."""
    confidences = {network.name: network.confidence for network in networks}
    hook = Hook(partial(_describe, list(probes.values()), confidences), keeps_detections=True)
    units = units_of(samples, hook, pipeline.job.seed, networks)
    results, spools = [], {key: Spool() for key in probes}
    for result in pipeline.features(units, stage):
        for row in result.features:
            for spool, values in zip(spools.values(), row.values(), strict=True):
                spool.append(values)
        results.append(replace(result, features=[]))
    features = {key: spool.rows() for key, spool in spools.items()}
    stretch = np.concatenate([np.tile(one.stretches, len(one.variants)) for one in samples])
    return Observed(TableBuilder(units, results, sort=False), features, stretch)
