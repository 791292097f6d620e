"""EyeSim's TCP protocol, in its 2019 dialect. Angles here are the wire's own."""

import socket
import struct
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim_bridge.errors import SimulatorError

DEFAULT_PORT = 34721
OWN_ROBOT = 0
_HEADER = struct.Struct(">BI")
_HELLO, _GOODBYE, _REFUSAL, _READY = 0x01, 0x03, 0x04, 0x05
_REPLY, _COMMAND, _IMAGE, _DRIVE_DONE = 0x09, 0x0A, 0x0B, 0x0D
_MOST_BYTES = 64 * 2**20
_POSE_BYTES_2018, _POSE_BYTES = 12, 16


class WirePose(NamedTuple):
    x: int
    y: int
    z: int
    phi: int


class Connection:
    def __init__(self, port: int = DEFAULT_PORT, timeout: float = 5) -> None:
        self.name = f"EyeSim on port {port}"
        self._timeout = timeout
        self._size = (160, 120)
        try:
            self._socket = socket.create_connection(("127.0.0.1", port), timeout)
        except OSError as error:
            raise SimulatorError(
                f"{self.name} cannot be reached ({error.strerror or error}). Start it on this "
                "machine, with a scene loaded."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self._send(_HELLO, b"")
            self._wait_for(_READY, "the greeting")
            self.pose_bytes = len(self.ask("1", "i", OWN_ROBOT))
            if self.pose_bytes == _POSE_BYTES_2018:
                raise SimulatorError(
                    f"{self.name} speaks the 2018 dialect of its protocol, and eyechart the 2019 "
                    "one. Install a later EyeSim."
                )
        except SimulatorError:
            self._socket.close()
            raise

    def _lost(self, cause: object) -> SimulatorError:
        return SimulatorError(f"{self.name} has gone ({cause}). Start it again.")

    def _send(self, kind: int, payload: bytes) -> None:
        try:
            self._socket.settimeout(self._timeout)
            # In one write, since EyeSim makes a single read of each part.
            self._socket.sendall(_HEADER.pack(kind, len(payload)) + payload)
        except OSError as error:
            raise self._lost(error.strerror or error) from error

    def _read(self, count: int, deadline: float) -> bytes:
        content = bytearray()
        while len(content) < count:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            piece = self._socket.recv(count - len(content))
            if not piece:
                raise self._lost("it closed the connection")
            content += piece
        return bytes(content)

    def _wait_for(self, wanted: int, asked: str) -> bytes:
        deadline = time.monotonic() + self._timeout
        try:
            while True:
                kind, length = _HEADER.unpack(self._read(_HEADER.size, deadline))
                if length > _MOST_BYTES:
                    raise SimulatorError(f"{self.name}: this is another program. Check the port.")
                payload = self._read(length, deadline)
                if kind == wanted:
                    return payload
                if kind == _REFUSAL:
                    reason = payload.rstrip(b"\0").decode("ascii", "replace")
                    raise SimulatorError(f"{self.name} refused: {reason}. Load the scene again.")
        except TimeoutError as error:
            raise SimulatorError(
                f"{self.name} gave no answer to {asked} in {self._timeout:g} s. It may be paused, "
                "or a version without this command."
            ) from error
        except OSError as error:
            raise self._lost(error.strerror) from error

    def tell(self, letter: str, form: str = "", *arguments: int) -> None:
        self._send(_COMMAND, letter.encode() + struct.pack(f">{form}", *arguments))

    def ask(self, letter: str, form: str = "", *arguments: int, reply: int = _REPLY) -> bytes:
        self.tell(letter, form, *arguments)
        return self._wait_for(reply, f"command `{letter}`")

    def _integers(self, payload: bytes, count: int) -> tuple[int, ...]:
        if len(payload) != 4 * count:
            raise SimulatorError(
                f"{self.name} sent {len(payload)} bytes where the 2019 dialect has {4 * count}. "
                "This version of EyeSim is not supported."
            )
        return struct.unpack(f">{count}i", payload)

    def counts(self) -> tuple[int, int]:
        """Of robots, and of other objects."""
        return self._integers(self.ask("5"), 1)[0], self._integers(self.ask("6"), 1)[0]

    def pose(self, body: int) -> WirePose | None:
        """Of `OWN_ROBOT` or an object. None where no object has that id."""
        reply = self.ask("1" if body == OWN_ROBOT else "3", "i", body)
        if body != OWN_ROBOT and not any(reply[:1]):
            return None
        # An object's pose follows a byte that says it was found. Since August 2019, so does a
        # robot's.
        pose = reply[1:] if len(reply) == 1 + _POSE_BYTES else reply
        return WirePose(*self._integers(pose, 4))

    def move(self, body: int, pose: WirePose) -> bytes:
        """Returns the acknowledgement, whose content means nothing that we know of."""
        return self.ask("2" if body == OWN_ROBOT else "4", "5i", body, *pose)

    def drive_straight(self, distance: int, speed: int) -> None:
        self.tell("y", "2h", speed, distance)
        self.ask("L", reply=_DRIVE_DONE)

    def resize(self, width: int, height: int) -> None:
        self.tell("F", "B2h", 1, width, height)
        self._size = (width, height)

    def image(self) -> NDArray[np.uint8] | None:
        """The latest frame, which may be stale. None while it is still of an earlier size."""
        pixels, (width, height) = np.frombuffer(self.ask("f", reply=_IMAGE), np.uint8), self._size
        return pixels.reshape(height, width, 3) if len(pixels) == width * height * 3 else None

    def close(self) -> None:
        with suppress(SimulatorError):
            self.tell("x", "2h", 0, 0)  # the wheels would go on turning
            self._send(_GOODBYE, b"")
        self._socket.close()
