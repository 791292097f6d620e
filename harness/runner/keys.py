"""Cache keys. Each covers everything that can change the value it names."""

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
from harness.networks.network import Network

_RESULT_CODE = (
    "*.py",
    "core/*.py",
    "sources/**/*.py",
    "conditions/**/*.py",
    "inference/**/*.py",
    "alert/**/*.py",
    "torch_models/**/*.py",
    "networks/network.py",
    "networks/saved_rcnn.py",
    "runner/diagnoses.py",
    "runner/guard.py",
    "runner/keys.py",
    "runner/outputs.py",
    "runner/work.py",
    "store/cache.py",
)


class ModelNeeded(Exception):
    pass


class StandIn(NamedTuple):
    """As good as its network wherever the answers are cached, or the network is open."""

    name: str
    key: str

    def open(self, threads: int) -> NoReturn:
        raise ModelNeeded


def code_files() -> list[Path]:
    ours = [
        path for pattern in _RESULT_CODE for path in Path(harness.__file__).parent.glob(pattern)
    ]
    return sorted([*ours, *Path(sim_bridge.__file__).parent.rglob("*.py")])


@cache
def environment_key() -> str:
    """The processor is here because each instruction set rounds in its own way."""
    return digest(
        *(path.read_bytes() for path in code_files()), np.__version__, cv2.__version__, processor()
    )


def network_key(network: Network | StandIn) -> str:
    if isinstance(network, StandIn):
        return network.key
    return digest(
        network.run_key or network.fingerprint,
        network.runtime,
        network.alert.fingerprint if network.alert else None,
    )


def variant_key(variant: Variant, seed: int) -> str:
    condition = variant.condition
    version = condition.run_key if isinstance(condition, CustomCondition) else variant.version
    return f"{variant.name}:{variant.severity!r}:{version}:{seed}"
