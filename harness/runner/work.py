"""One unit of the accuracy pass, as a worker does it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.alert.spotter import SpotterCache
from harness.conditions.custom import CustomCondition
from harness.conditions.variants import Variant
from harness.core.digests import digest
from harness.core.frames import Clip
from harness.inference.monitor import Monitor
from harness.networks.network import Network
from harness.runner.guard import cause, monitor_for, watchdog
from harness.runner.keys import ModelNeeded, environment_key, network_key, variant_key
from harness.runner.outputs import (
    FrameFacts,
    Outputs,
    pack_facts,
    pack_readings,
    unpack_facts,
    unpack_outputs,
)
from harness.store.cache import Cache

_FACTS = "facts"


@dataclass(frozen=True)
class Unit:
    clip: Clip
    first_frame_id: int
    variants: tuple[Variant, ...]
    networks: tuple[Network, ...]
    seed: int
    cache: Cache | None = None
    hang_seconds: float = 120


@dataclass
class UnitResult:
    """Rows go variant by variant, and within each frame by frame."""

    clip_key: str
    facts: list[FrameFacts]
    outputs: dict[str, Outputs]
    errors: dict[str, str]
    computed: int  # network runs that the cache did not save
    custom_pixels: dict[int, str]  # by row: a fingerprint of each image of a user's own condition


@contextmanager
def _guarded(name: str, hang_seconds: float, errors: dict[str, str]) -> Iterator[None]:
    try:
        with watchdog(hang_seconds):
            yield
    except ModelNeeded:
        raise
    except (Exception, SystemExit) as error:  # whatever it was, the other networks go on
        errors[name] = cause(error)


def do_unit(unit: Unit) -> UnitResult:
    clip_key = digest(unit.clip.content_key(), environment_key()) if unit.cache else ""
    own = {network.name: network_key(network) for network in unit.networks}
    keys = {
        (name, variant): f"{own[name]}:{variant_key(variant, unit.seed)}"
        for name in own
        for variant in unit.variants
    }
    custom = {
        variant: variant_key(variant, unit.seed)
        for variant in unit.variants
        if isinstance(variant.condition, CustomCondition) and unit.networks
    }
    known = (
        unit.cache.get(clip_key, [_FACTS, *keys.values(), *custom.values()]) if unit.cache else {}
    )
    fresh: dict[str, bytes] = {}
    errors: dict[str, str] = {}

    monitors: dict[str, Monitor] = {}
    for network in unit.networks:
        if any(keys[network.name, variant] not in known for variant in unit.variants):
            with _guarded(network.name, unit.hang_seconds, errors):
                monitors[network.name] = monitor_for(network)
    frames = [] if known.keys() >= {_FACTS, *keys.values()} else list(unit.clip.frames())
    if _FACTS not in known:
        fresh[_FACTS] = pack_facts([FrameFacts.of(frame) for frame in frames])
    for variant in unit.variants:
        waiting = [
            one
            for one in unit.networks
            if one.name not in errors and keys[one.name, variant] not in known
        ]
        images = [variant.apply(frame, unit.seed) for frame in frames] if waiting else []
        if images and variant in custom:
            fresh[custom[variant]] = " ".join(map(digest, images)).encode()
        shared = [(image, SpotterCache()) for image in images]
        for network in waiting:
            if keys[network.name, variant] in fresh:
                continue  # the same network under another name
            with _guarded(network.name, unit.hang_seconds, errors):
                readings = [
                    monitors[network.name].read(image, spotter_cache)
                    for image, spotter_cache in shared
                ]
            if network.name not in errors:
                fresh[keys[network.name, variant]] = pack_readings(readings)
    if unit.cache and fresh:
        unit.cache.put(clip_key, fresh)

    known |= fresh
    outputs = {
        name: Outputs.joined(
            [
                unpack_outputs(known[keys[name, variant]], len(unit.clip))
                for variant in unit.variants
            ]
        )
        for name in own
        if name not in errors
    }
    custom_pixels = {
        unit.variants.index(variant) * len(unit.clip) + place: pixels
        for variant, key in custom.items()
        for place, pixels in enumerate(known.get(key, b"").decode().split())
    }
    computed = len(fresh.keys() & keys.values()) * len(unit.clip)
    return UnitResult(
        clip_key, unpack_facts(known[_FACTS]), outputs, errors, computed, custom_pixels
    )
