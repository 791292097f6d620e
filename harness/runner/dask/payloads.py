"""Packs a unit with all that it needs, for a worker that cannot see this machine's files."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import NamedTuple, cast

import cloudpickle

from harness.core.cache import Cache
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import read_bytes, write_bytes
from harness.core.frames import Clip, Frame
from harness.core.workers import cause
from harness.networks.network import Network
from harness.networks.saved_rcnn import RCNN_FILE, SavedRcnn
from harness.runner.keys import ModelNeeded
from harness.runner.samples import whole_clip
from harness.runner.units import Unit, UnitResult, run_unit
from harness.sources.scenarios.simulated import SimulatedClip


class _NotCached(Exception):
    pass


@dataclass(frozen=True)
class _CarriedClip:
    """With no content, it only serves to ask whether the cache holds everything."""

    key: str
    length: int
    content: Clip | list[Frame] | None = None

    def __len__(self) -> int:
        return self.length

    def content_key(self) -> str:
        return self.key

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        if self.content is None:
            raise _NotCached
        if not isinstance(self.content, list):
            return self.content.frames(places)
        return iter(self.content if places is None else [self.content[n] for n in places])


@dataclass
class _CacheEntries:
    """Stands in for the cache, with one clip's entries."""

    cache: Cache | None
    clip_key: str = ""
    known: dict[str, bytes] = field(default_factory=dict)
    fresh: dict[str, bytes] = field(default_factory=dict)

    def get(self, clip: str, keys: Sequence[str]) -> dict[str, bytes]:
        if self.cache:
            self.clip_key = clip
            self.known |= self.cache.get(clip, keys)
        return {key: self.known[key] for key in keys if key in self.known}

    def put(self, clip: str, entries: Mapping[str, bytes]) -> None:
        self.fresh |= entries


class Payload(NamedTuple):
    clip_key: str  # under which this machine keeps the answer
    content: bytes


def _is_users_own(module: ModuleType) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return (
        isinstance(file, str)
        and file.endswith(".py")
        and sys.modules.get(module.__name__) is module
        and module.__name__.partition(".")[0] not in ("harness", "sim_bridge")
        and not file.startswith((sys.prefix, sys.base_prefix))
        and not {"site-packages", "dist-packages"}.intersection(Path(file).parts)
    )


def _with_own_code(content: object) -> bytes:
    """Installed libraries go by name, and the user's own functions and classes as code."""
    with ExitStack() as stack:
        for module in {*filter(_is_users_own, list(sys.modules.values()))}:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(content))
        except Exception as error:  # the user's objects may raise anything
            raise InputError(
                f"--scheduler: your detector or condition cannot be sent ({cause(error)}). Make "
                "that object on first use, or install your code as a package on every machine."
            ) from error


def _content(clip: Clip) -> Clip | list[Frame]:
    """A scene holds its own assets. Any other clip reads files, so its frames are made here."""
    return clip if isinstance(whole_clip(clip), SimulatedClip) else list(clip.frames())


def pack(unit: Unit, other_hardware: str) -> Payload | UnitResult:
    """The result itself, where the cache holds it. Other hardware's answers are kept apart."""
    key = unit.clip.content_key()
    clip = _CarriedClip(digest(key, other_hardware) if other_hardware else key, len(unit.clip))
    asked = _CacheEntries(unit.cache)
    try:
        return run_unit(replace(unit, clip=clip, cache=cast(Cache, asked)))
    except (_NotCached, ModelNeeded):
        entries = cast(Cache, _CacheEntries(None, known=asked.known))
        sent = replace(unit, clip=replace(clip, content=_content(unit.clip)), cache=entries)
        return Payload(asked.clip_key, _with_own_code(sent))


def pack_networks(networks: Sequence[Network]) -> bytes:
    """A saved Faster R-CNN is the one kind that holds only the path of its weights."""
    weights = [
        read_bytes(one.detector.path) if isinstance(one.detector, SavedRcnn) else None
        for one in networks
    ]
    return _with_own_code(list(zip(networks, weights, strict=True)))


@cache
def _own_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="eyechart-")


def _unpacked(packed: bytes) -> tuple[Network, ...]:
    networks = []
    for network, weights in cloudpickle.loads(packed):
        if weights is not None:
            path = Path(_own_folder().name, f"{network.fingerprint}-{RCNN_FILE}")
            write_bytes(path, weights)
            network = replace(network, detector=replace(network.detector, path=path))
        networks.append(network)
    return tuple(networks)


def run_payload(content: bytes, networks: bytes) -> tuple[UnitResult, dict[str, bytes]] | None:
    """Also gives the new entries for the cache. None asks for the networks."""
    unit = cloudpickle.loads(content)
    try:
        whole = replace(unit, networks=_unpacked(networks)) if networks else unit
        return run_unit(whole), unit.cache.fresh
    except ModelNeeded:
        return None
