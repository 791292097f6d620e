"""A unit of the pipeline's work, and how a worker does it: frames, conditions, networks, hook."""

import io
import json
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import NamedTuple, cast

import cv2
import numpy as np

from harness.alert.auxiliary import SpotterCache
from harness.conditions.variants import Variant
from harness.core.boxes import Array, Detections
from harness.core.cache import Cache
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.frames import Clip, Frame, FrameInfo, Truth
from harness.core.workers import cause, watchdog
from harness.inference.monitor import Monitor, Reading
from harness.networks.network import Network
from harness.runner.keys import (
    ModelNeeded,
    NetworkStub,
    environment_key,
    monitor_for,
    network_key,
    variant_key,
)
from harness.sources.labelled_clip import LabelledClip

THUMBNAIL_SIDE = 16
_FACTS, _HOOK = "facts", ""  # no network has an empty name
# A network takes a batch of frames in a row, which keeps its weights in the processor's cache.
_PIXELS_A_BATCH = 16_000_000


class FrameFacts(NamedTuple):
    info: FrameInfo
    width: int = 0
    height: int = 0
    pixels: str = ""  # a fingerprint
    has_depth: bool = False
    thumbnail: str = ""  # of a still photo, in hexadecimal: it shows near-duplicates

    @classmethod
    def of(cls, frame: Frame) -> "FrameFacts":
        info, (height, width, _) = frame.info, frame.image.shape
        layers = [frame.image] if frame.depth is None else [frame.image, frame.depth]
        pixels = info.pixel_key or digest(*map(np.ascontiguousarray, layers))
        thumbnail = _thumbnail(frame.image).hex() if info.episode_key == info.pixel_key else ""
        return cls(info, width, height, pixels, frame.depth is not None, thumbnail)


def _thumbnail(image: Array) -> bytes:
    # In two steps, since averaging all of a large photo's pixels is slow.
    coarse = cv2.resize(image, (8 * THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA).tobytes()


def unpack_facts(packed: bytes) -> list[FrameFacts]:
    facts = [FrameFacts(FrameInfo(*info), *rest) for info, *rest in json.loads(packed)]
    return [
        one._replace(info=one.info._replace(truth=tuple(Truth(*box) for box in one.info.truth)))
        for one in facts
    ]


class Outputs(NamedTuple):
    """One network's answers to a run of frames."""

    detections: Detections
    alerts: Array


def _pack_outputs(readings: Sequence[Reading]) -> bytes:
    """Each frame's count of detections, then its alert, then a row for each detection."""
    found = Detections.joined([reading.detections for reading in readings])
    heads = [[len(one.detections) for one in readings], [one.alert for one in readings]]
    rows = np.column_stack([found.boxes, found.confidences, found.labels])
    return np.array(heads, np.float32).tobytes() + rows.astype(np.float32).tobytes()


def _unpack_outputs(entries: Sequence[bytes], frames: int) -> Outputs:
    values = [np.frombuffer(entry, np.float32) for entry in entries]
    counts, alerts = np.hstack([one[: 2 * frames].reshape(2, -1) for one in values])
    rows = np.concatenate([one[2 * frames :] for one in values]).reshape(-1, 6)
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts.astype(int))
    found = Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int32), frames=owners)
    return Outputs(found, alerts)


class FrameView(NamedTuple):
    """What a hook is shown: one frame under one condition."""

    place: int  # in the unit's clip
    frame: Frame
    variant: Variant
    image: Array
    detect: Callable[[str], Detections]  # by a network's name
    spotter_cache: SpotterCache


class Hook(NamedTuple):
    """Takes features from each frame, as named arrays whose first axis may have any length."""

    describe: Callable[[FrameView], Mapping[str, Array]]
    keeps_detections: bool = False  # otherwise a network runs only where the hook asks for it
    key: str = ""  # work that is cached needs one

    def keyed(self) -> "Hook":
        """By its function's name and arguments. The code itself is in every key."""
        return self._replace(key=digest(pickle.dumps(self)))


def _pack_features(frames: Sequence[Mapping[str, Array]]) -> bytes:
    arrays, buffer = {}, io.BytesIO()
    for name in frames[0]:
        arrays[f"rows {name}"] = np.concatenate([frame[name] for frame in frames])
        arrays[f"ends {name}"] = np.cumsum([len(frame[name]) for frame in frames])
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _unpack_features(entry: bytes) -> Iterator[dict[str, Array]]:
    arrays = np.load(io.BytesIO(entry), allow_pickle=False)
    names = [name.removeprefix("rows ") for name in arrays if name.startswith("rows ")]
    columns = (np.split(arrays[f"rows {name}"], arrays[f"ends {name}"][:-1]) for name in names)
    return (dict(zip(names, frame, strict=True)) for frame in zip(*columns, strict=True))


@dataclass(frozen=True)
class Unit:
    clip: Clip
    variants: tuple[Variant, ...]
    networks: tuple[Network, ...] = ()
    seed: int = 0
    hook: Hook | None = None
    cache: Cache | None = None
    hang_seconds: float = 120

    def __len__(self) -> int:
        return len(self.clip) * len(self.variants)


def without_models(unit: Unit) -> Unit:
    stubs = tuple(NetworkStub(one.name, network_key(one)) for one in unit.networks)
    return replace(unit, networks=cast(tuple[Network], stubs))


@dataclass
class UnitResult:
    """Rows go variant by variant, and within each frame by frame."""

    clip_key: str
    facts: list[FrameFacts]
    outputs: dict[str, Outputs]
    features: list[dict[str, Array]]  # the hook's, for each row
    errors: dict[str, str]
    computed: int  # network runs that the cache did not save
    seconds: float


def _in_batches(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    batch: list[Frame] = []
    for frame in frames:
        batch.append(frame)
        if len(batch) * frame.image[..., 0].size >= _PIXELS_A_BATCH:
            del frame  # so that a large one is freed before the next is read
            yield batch
            batch.clear()
    if batch:
        yield batch


class _Work:
    """Computes what the cache lacks of a unit: by variant, networks' names and then any hook."""

    def __init__(self, unit: Unit, lacking: Mapping[Variant, Sequence[str]]) -> None:
        self.unit, self.lacking = unit, lacking
        self.monitors: dict[str, Monitor] = {}
        self.errors: dict[str, str] = {}
        self.facts: list[FrameFacts] = []
        self.readings: dict[tuple[str, Variant], list[Reading]] = defaultdict(list)
        self.features: dict[Variant, list[Mapping[str, Array]]] = defaultdict(list)

    @contextmanager
    def _guarded(self, name: str) -> Iterator[None]:
        try:
            with watchdog(self.unit.hang_seconds):
                yield
        except ModelNeeded:
            raise
        except (Exception, SystemExit) as error:  # whatever it was, the other networks go on
            self.errors[name] = cause(error)

    def open_networks(self) -> None:
        needed = {name for names in self.lacking.values() for name in names}
        for network in self.unit.networks:
            if needed & {network.name, _HOOK}:
                with self._guarded(network.name):
                    self.monitors[network.name] = monitor_for(network)

    def _detect(self, image: Array, known: Mapping[str, Reading], name: str) -> Detections:
        with self._guarded(name):
            return (known.get(name) or self.monitors[name].read(image)).detections
        raise InputError(f"{name} failed to run: {self.errors[name]}")

    def _run_variant(self, frames: Sequence[Frame], variant: Variant) -> None:
        inputs = [(variant.apply(frame, self.unit.seed), SpotterCache()) for frame in frames]
        readings = {}
        for name in self.lacking[variant]:
            if name != _HOOK and name not in self.errors:
                with self._guarded(name):
                    readings[name] = [self.monitors[name].read(*one) for one in inputs]
                    self.readings[name, variant] += map(Reading.without_features, readings[name])
        if self.unit.hook and _HOOK in self.lacking[variant] and not self.errors:
            for index, (image, spotter_cache) in enumerate(inputs):
                known = {name: own[index] for name, own in readings.items()}
                place, detect = len(self.facts) + index, partial(self._detect, image, known)
                view = FrameView(place, frames[index], variant, image, detect, spotter_cache)
                self.features[variant].append(self.unit.hook.describe(view))

    def run(self) -> None:
        for frames in _in_batches(self.unit.clip.frames()):
            for variant in self.lacking:
                self._run_variant(frames, variant)
            self.facts += map(FrameFacts.of, frames)


def run_unit(unit: Unit) -> UnitResult:
    clip, labels_key = unit.clip, ""
    if isinstance(unit.clip, LabelledClip):  # most answers do not depend on the labels
        clip, labels_key = unit.clip.clip, digest(unit.clip.truths)
    clip_key = digest(clip.content_key(), environment_key()) if unit.cache else ""
    facts_key = _FACTS + labels_key
    network_keys = {network.name: network_key(network) for network in unit.networks}
    names = network_keys if unit.hook is None or unit.hook.keeps_detections else {}
    tasks = names | ({_HOOK: digest(unit.hook.key, network_keys, labels_key)} if unit.hook else {})
    keys = {
        (name, variant): f"{key}:{variant_key(variant, unit.seed, labels_key)}"
        for variant in unit.variants
        for name, key in tasks.items()
    }
    known = unit.cache.get(clip_key, [facts_key, *keys.values()]) if unit.cache else {}
    lacking = defaultdict(list)
    # By key, since one network may run under several names.
    for name, variant in {key: task for task, key in keys.items() if key not in known}.values():
        lacking[variant].append(name)

    work, fresh = _Work(unit, lacking), {}
    work.open_networks()
    start = perf_counter()
    if lacking or facts_key not in known:
        work.run()
        fresh = {facts_key: json.dumps(work.facts).encode()}
        for task, readings in work.readings.items():
            if len(readings) == len(unit.clip):
                fresh[keys[task]] = _pack_outputs(readings)
        for variant, features in work.features.items() if not work.errors else ():
            fresh[keys[_HOOK, variant]] = _pack_features(features)
        if unit.cache:
            unit.cache.put(clip_key, fresh)
    known |= fresh

    def entries(name: str) -> list[bytes]:
        return [known[keys[name, variant]] for variant in unit.variants]

    failed = {network_keys[name]: error for name, error in work.errors.items()}
    errors = {name: failed[key] for name, key in network_keys.items() if key in failed}
    outputs = {
        name: _unpack_outputs(entries(name), len(unit.clip)) for name in names if name not in errors
    }
    packed = entries(_HOOK) if unit.hook and not errors else []
    rows = [row for entry in packed for row in _unpack_features(entry)]
    facts = work.facts or unpack_facts(known[facts_key])
    computed = sum(map(len, work.readings.values()))
    return UnitResult(clip_key, facts, outputs, rows, errors, computed, perf_counter() - start)
