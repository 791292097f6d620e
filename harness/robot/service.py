"""The robot's end of the link: it keeps networks and frames in memory, and times them."""

import math
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from harness.alert.model import Alert
from harness.core import machine
from harness.core.boxes import Array
from harness.inference.card import Card
from harness.inference.card_parser import card_from
from harness.inference.model import ModelDetector
from harness.inference.monitor import Monitor
from harness.inference.runtimes import runtime_name
from harness.inference.timing import time_round
from sim_bridge.link.messages import LinkError, Message, Refused
from sim_bridge.link.scenes import checked_array
from sim_bridge.link.server import serve

ROLE = "robot"
DEFAULT_ADDRESS = "tcp://127.0.0.1:34731"
_MOST_NETWORKS, _MOST_FRAMES, _MOST_THREADS = 64, 64, 64
_MOST_FRAME_BYTES = 256 * 2**20
_TRIAL_SECONDS = 100


def _tried(card: Card, model: bytes, threads: int = 1) -> ModelDetector:
    detector = ModelDetector(card, model, threads)
    detector.detect(np.zeros((240, 320, 3), np.uint8))
    return detector


def _try_quietly(card: Card, model: bytes) -> None:
    with suppress(Exception):  # the server meets the same error, and reports it
        _tried(card, model)


def _load(card: Card, model: bytes, threads: int) -> ModelDetector:
    """First in a process of its own, since a damaged model can crash or hang the runtime."""
    trial = multiprocessing.get_context("spawn").Process(target=_try_quietly, args=(card, model))
    trial.start()
    trial.join(_TRIAL_SECONDS)
    trial.kill()
    if trial.exitcode != 0:
        raise RuntimeError("it crashed, hung or ran out of memory")
    return _tried(card, model, threads)


@contextmanager
def _refusing_on_failure() -> Iterator[None]:
    """So that the host gives up this one network, and goes on with the others."""
    try:
        yield
    except Exception as error:  # each runtime has error types of its own
        raise Refused(f"the robot's runtime cannot run this network: {error}") from error


class RobotService:
    def __init__(self) -> None:
        self._monitors: dict[str, Monitor] = {}
        self._frames: list[Array] = []
        self._runtimes: set[str] = set()

    def hello(self, request: Message) -> Message:
        self._monitors, self._frames, self._runtimes = {}, [], set()
        return {}

    def describe(self, request: Message) -> Message:
        runtime = ", ".join(sorted(self._runtimes)) or runtime_name()
        return {"machine": machine.describe() | {"runtime": runtime} | machine.health()}

    def network(self, request: Message) -> Message:
        threads, model = int(request["threads"]), request["model"].tobytes()
        if len(self._monitors) >= _MOST_NETWORKS or not 1 <= threads <= _MOST_THREADS:
            raise LinkError(
                f"the limits are {_MOST_NETWORKS} networks and {_MOST_THREADS} threads."
            )
        name, sent = str(request["name"]), request["alert"]
        with _refusing_on_failure():
            card = card_from(request["card"], Path("its card"))
            alert = None if sent is None else Alert.from_bytes(sent.tobytes(), Path("its alert"))
            runtime = runtime_name(card.model, card.runtime)
            self._monitors[name] = Monitor(_load(card, model, threads), alert)
        self._runtimes.add(runtime)
        return {}

    def frames(self, request: Message) -> Message:
        kept = self._frames if request["append"] else []
        frames = kept + [checked_array(one, "uint8", None, None, 3) for one in request["images"]]
        if len(frames) > _MOST_FRAMES or sum(one.nbytes for one in frames) > _MOST_FRAME_BYTES:
            raise LinkError(
                f"the limit is {_MOST_FRAMES} frames in {_MOST_FRAME_BYTES >> 20} MB. "
                "Use smaller pictures."
            )
        self._frames = frames
        return {}

    def time(self, request: Message) -> Message:
        monitor = self._monitors[request["name"]]
        with _refusing_on_failure():
            return {"samples": time_round(monitor, self._frames)}

    def read(self, request: Message) -> Message:
        monitor = self._monitors[request["name"]]
        with _refusing_on_failure():
            readings = [monitor.read(frame) for frame in self._frames]
        return {
            "readings": [
                {
                    "boxes": found.boxes.tolist(),
                    "confidences": found.confidences.tolist(),
                    "labels": found.labels.tolist(),
                    "alert": None if math.isnan(alert) else alert,
                }
                for found, alert, *_ in readings
            ]
        }


def serve_robot(address: str = DEFAULT_ADDRESS, keys: Path | None = None) -> None:
    runtime_name()  # says what to install if there is no TFLite runtime
    serve(ROLE, RobotService(), address, keys)
