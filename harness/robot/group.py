"""A group of networks on the robot, each of which can be switched off while it drives."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.robot.cards import open_network


class Found(NamedTuple):
    network: str
    label: str
    confidence: float
    box: tuple[float, ...]  # x1, y1, x2, y2 in the frame's pixels


class View(NamedTuple):
    detections: list[Found]  # at each card's operating point, in falling confidence
    warnings: list[str]  # the networks whose alert says that they have failed on this frame
    alerts: dict[str, float]  # the probability of failure, for each network with an alert

    @property
    def warning(self) -> bool:
        return bool(self.warnings)


class Group:
    def __init__(self, *networks: str | Path, threads: int = 1) -> None:
        """Takes built-in names or folders. All stay loaded, so switching costs nothing."""
        opened = [open_network(network, threads) for network in networks]
        self._networks = {card.name: (card, monitor) for card, monitor in opened}
        if len(self._networks) < len(opened):
            raise InputError("two networks of the group share a name. Give each card its own.")
        self._off: set[str] = set()

    @property
    def active(self) -> list[str]:
        return [name for name in self._networks if name not in self._off]

    def switch(self, name: str, on: bool) -> None:
        if name not in self._networks:
            raise InputError(unknown_name("network", name, self._networks))
        self._off = self._off - {name} if on else self._off | {name}

    def see(self, frame: Array) -> View:
        """`frame` is RGB, shaped (rows, columns, 3), of any size."""
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
            raise InputError(
                f"a frame is uint8 and shaped (rows, columns, 3), not {frame.dtype} {frame.shape}. "
                "Convert it to RGB. From Picamera2, ask for the format BGR888."
            )
        view = View([], [], {})
        for name in self.active:
            card, monitor = self._networks[name]
            reading = monitor.read(frame)
            kept = reading.detections.above(card.confidence)
            rows = zip(kept.labels, kept.confidences.tolist(), kept.boxes.tolist(), strict=True)
            view.detections.extend(
                Found(name, card.classes[label], confidence, tuple(box))
                for label, confidence, box in rows
            )
            if monitor.alert:
                view.alerts[name] = reading.alert
            if reading.warning:
                view.warnings.append(name)
        view.detections.sort(key=lambda found: -found.confidence)
        return view
