"""Times networks on a robot, and checks that it finds what the host does.

Only then does the host's accuracy speak for the robot.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.core.boxes import Array, Detections, iou
from harness.core.errors import InputError, NetworkError
from harness.inference.monitor import Reading
from harness.inference.timing import COLUMNS
from harness.metrics.matching import MATCH_IOU
from harness.networks.network import Network
from harness.robot.service import ROLE
from sim_bridge.link.client import Client
from sim_bridge.link.messages import Message, Refused

# Runtimes round int8 arithmetic in their own ways, which moves a confidence by a few steps.
_CONFIDENCE_SLACK = 0.15
_ALERT_SLACK = 0.25


class Agreement(NamedTuple):
    frames: int
    detections: int  # at the operating point, on either side
    unmatched: int  # of those, how many the other side lacks
    alert_gap: float | None  # the largest difference in the probability of failure

    def note(self, network: str) -> str | None:
        if not self.unmatched and (self.alert_gap or 0) <= _ALERT_SLACK:
            return None
        alert = f", and its alert differs by up to {self.alert_gap:.2f}" if self.alert_gap else ""
        return (
            f"{network}: robot and host disagree on {self.unmatched} of {self.detections} "
            f"detections in {self.frames} frames{alert}. The accuracy figures are the host's."
        )


def _unmatched(own: Detections, other: Detections) -> int:
    alike = (
        (iou(own.boxes[:, None], other.boxes[None]) >= MATCH_IOU)
        & (own.labels[:, None] == other.labels)
        & (abs(own.confidences[:, None] - other.confidences) <= _CONFIDENCE_SLACK)
    )
    return int((~alike.any(axis=1)).sum())


def agreement(host: Sequence[Reading], robot: Sequence[Reading], confidence: float) -> Agreement:
    pairs = list(zip(host, robot, strict=True))
    both_ways = [
        (own.detections.above(confidence), other.detections)
        for pair in pairs
        for own, other in (pair, pair[::-1])
    ]
    gaps = [abs(here.alert - there.alert) for here, there in pairs if not math.isnan(here.alert)]
    return Agreement(
        len(pairs),
        sum(len(own) for own, _ in both_ways),
        sum(_unmatched(own, other) for own, other in both_ways),
        max(gaps, default=None),
    )


def check_robot(address: str, keys: Path | None, networks: Sequence[Network]) -> None:
    """Before the accuracy pass, so that a wrong address costs seconds."""
    for network in networks:
        if network.card is None:
            raise InputError(
                f"{network.name} is a Python object, and only model files can be sent to --device."
            )
    Client(address, ROLE, keys).close()


class Robot:
    def __init__(self, address: str, keys: Path | None = None, hang_seconds: float = 120) -> None:
        self._client = Client(address, ROLE, keys, 2 * hang_seconds)
        self._networks: set[str] = set()
        self._refusals: dict[str, str] = {}
        self._images: Sequence[Array] | None = None

    def _call(self, call: str, network: Network, **fields: Any) -> Message:
        try:
            return self._client.call(call, name=network.name, **fields)
        except Refused as error:
            self._refusals[network.name] = str(error)
            raise NetworkError(str(error)) from error

    def _send(self, network: Network, images: Sequence[Array]) -> None:
        """Each goes once, so that the radio is quiet while the robot is timed."""
        if network.name in self._refusals:
            raise NetworkError(self._refusals[network.name])
        if network.name not in self._networks:
            assert network.card is not None
            self._call(
                "network",
                network,
                card=asdict(network.card),
                model=np.frombuffer(network.model, np.uint8),
                alert=network.alert and np.frombuffer(network.alert.to_bytes(), np.uint8),
                threads=network.threads,
            )
            self._networks.add(network.name)
        if images is not self._images:
            for place, image in enumerate(images):
                self._client.call("frames", images=[image], append=place > 0)
            self._images = images

    def time_round(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        self._send(network, images)
        reply = self._call("time", network)
        with self._client.reading():
            samples = np.array(reply["samples"], float).reshape(len(images), -1)
            if samples.shape[1] == len(COLUMNS) - 1:  # a server need not say how long it waited
                samples = np.pad(samples, ((0, 0), (0, 1)))
            samples = samples.reshape(len(images), len(COLUMNS))
        return [tuple(row) for row in samples.tolist()]

    def answers(self, network: Network, images: Sequence[Array]) -> list[Reading]:
        self._send(network, images)
        reply = self._call("read", network)
        with self._client.reading():
            return [
                Reading(
                    Detections(
                        np.array(one["boxes"], float).reshape(-1, 4),
                        np.array(one["confidences"], float),
                        np.array(one["labels"], int),
                    ),
                    nan if one["alert"] is None else float(one["alert"]),
                )
                for one, _ in zip(reply["readings"], images, strict=True)
            ]

    def describe(self) -> dict[str, Any]:
        reply = self._client.call("describe")
        with self._client.reading():
            return dict(reply["machine"]) | {"device": "robot"}

    def health(self) -> dict[str, Any]:
        machine = self.describe()
        with self._client.reading():
            degrees, flags = machine.get("temperature_c"), machine.get("throttled")
            return {"temperature_c": degrees and float(degrees), "throttled": flags and str(flags)}

    def close(self) -> None:
        self._client.close()
