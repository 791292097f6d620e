"""Cache keys, each of which covers all that can change the value it names.

A worker also keeps its open networks by their keys.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple, NoReturn

import cv2
import numpy as np

import harness
import sim_bridge
from harness.conditions.custom import CustomCondition
from harness.conditions.variants import Variant
from harness.core.digests import digest
from harness.core.machine import processor
from harness.inference.monitor import Monitor
from harness.networks.network import Network
from harness.sources.labelled_clip import follows_boxes

_MOST_OPEN = 16
_open: dict[tuple[str, int], Monitor] = {}


class ModelNeeded(Exception):
    pass


class NetworkStub(NamedTuple):
    """As good as its network wherever the answers are cached, or the network is open."""

    name: str
    key: str

    def open(self, threads: int) -> NoReturn:
        raise ModelNeeded


def code_files() -> list[Path]:
    packages = (Path(package.__file__ or "").parent for package in (harness, sim_bridge))
    return [path for package in packages for path in package.rglob("*.py")]


@cache
def code_key() -> str:
    # As text, since git on Windows changes the line endings.
    return digest(*sorted(path.read_text("utf-8").encode() for path in code_files()))


@cache
def environment_key() -> str:
    """The processor is here because each instruction set rounds in its own way."""
    return digest(code_key(), np.__version__, cv2.__version__, processor())


def network_key(network: Network | NetworkStub) -> str:
    if isinstance(network, NetworkStub):
        return network.key
    alert = network.alert.fingerprint if network.alert else None
    return digest(network.run_key or network.fingerprint, network.runtime, alert)


def variant_key(variant: Variant, seed: int, labels_key: str = "") -> str:
    condition = variant.condition
    version = condition.run_key if isinstance(condition, CustomCondition) else variant.version
    labels = (
        labels_key if isinstance(condition, CustomCondition) or follows_boxes(variant.name) else ""
    )
    return f"{variant.name}:{variant.severity!r}:{version}:{seed}{labels}"


def monitor_for(network: Network, threads: int = 1) -> Monitor:
    key = (network_key(network), threads)
    if key not in _open:
        if len(_open) >= _MOST_OPEN:
            del _open[next(iter(_open))]
        _open[key] = network.open(threads)
    return _open[key]
