"""Times networks on a robot, over the link."""

from collections.abc import Sequence
from dataclasses import asdict
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.inference.detections import Detections
from harness.inference.timing import COLUMNS
from harness.networks.network import Network
from harness.robot.service import ROLE
from harness.runner.agreement import Answer
from sim_bridge.link.client import Client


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
        self._images: Sequence[Array] | None = None

    def _send(self, network: Network, images: Sequence[Array]) -> None:
        """Each goes once, so that the radio is quiet while the robot is timed."""
        if network.name not in self._networks:
            assert network.card is not None
            self._client.call(
                "network",
                name=network.name,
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
        reply = self._client.call("time", name=network.name)
        with self._client.reading():
            samples = np.array(reply["samples"], float).reshape(len(images), -1)
            if samples.shape[1] == len(COLUMNS) - 1:  # a server need not say how long it waited
                samples = np.pad(samples, ((0, 0), (0, 1)))
            samples = samples.reshape(len(images), len(COLUMNS))
        return [tuple(row) for row in samples.tolist()]

    def answers(self, network: Network, images: Sequence[Array]) -> list[Answer]:
        self._send(network, images)
        reply = self._client.call("read", name=network.name)
        with self._client.reading():
            return [
                Answer(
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

    def close(self) -> None:
        self._client.close()
