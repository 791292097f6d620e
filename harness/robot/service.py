"""The robot's end of the link: it keeps networks and frames in memory, and times them."""

import math
from pathlib import Path

from harness.alert.model import Alert
from harness.core import machine
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.inference.model import ModelDetector
from harness.inference.monitor import Monitor
from harness.inference.runtime import runtime_name
from harness.inference.timing import time_round
from harness.robot.cards import card_from
from harness.robot.trial import try_network
from sim_bridge.link.messages import LinkError, Message
from sim_bridge.link.scenes import checked_array
from sim_bridge.link.server import serve

ROLE = "robot"
DEFAULT_ADDRESS = "tcp://127.0.0.1:34731"
_MOST_NETWORKS, _MOST_FRAMES, _MOST_THREADS = 64, 64, 64
_MOST_FRAME_BYTES = 256 * 2**20


class _Service:
    def __init__(self) -> None:
        self._monitors: dict[str, Monitor] = {}
        self._frames: list[Array] = []

    def hello(self, request: Message) -> Message:
        self._monitors, self._frames = {}, []
        return {}

    def describe(self, request: Message) -> Message:
        return {"machine": machine.describe() | {"runtime": runtime_name()} | machine.health()}

    def network(self, request: Message) -> Message:
        threads, model = int(request["threads"]), request["model"].tobytes()
        if len(self._monitors) >= _MOST_NETWORKS or not 1 <= threads <= _MOST_THREADS:
            raise LinkError(
                f"the limits are {_MOST_NETWORKS} networks and {_MOST_THREADS} threads."
            )
        name, sent = str(request["name"]), request["alert"]
        try:
            card = card_from(request["card"], Path("its card"))
            alert = None if sent is None else Alert.from_bytes(sent.tobytes(), Path("its alert"))
            try_network(request["card"], model)
        except InputError as error:
            raise LinkError(f"{name}: {error}") from error
        self._monitors[name] = Monitor(ModelDetector(card, model, threads), alert)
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
        return {"samples": time_round(self._monitors[request["name"]], self._frames)}

    def read(self, request: Message) -> Message:
        readings = map(self._monitors[request["name"]].read, self._frames)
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
    try:
        runtime_name()
    except ImportError as error:
        raise InputError(
            "there is no TFLite runtime. Install ai-edge-litert, or on a 32-bit Pi tflite-runtime."
        ) from error
    service, names = _Service(), ("hello", "describe", "network", "frames", "time", "read")
    serve(ROLE, {name: getattr(service, name) for name in names}, address, keys)
