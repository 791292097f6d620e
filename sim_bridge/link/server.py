"""The loop that both servers share: one request, one reply, and no request ends it."""

import mmap
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import zmq
from zmq.auth.thread import ThreadAuthenticator

from sim_bridge.errors import SimulatorError
from sim_bridge.link.keys import Keys, keys_for, link_socket
from sim_bridge.link.messages import (
    MOST_BYTES,
    MOST_PARTS,
    LinkError,
    Message,
    Refused,
    decode,
    encode,
)

_WAKE_MS = 10  # between looks at the memory; Windows also delivers Ctrl-C only between waits
_MOST_BUFFERED_BYTES = 1.25 * MOST_BYTES
_MEMORY_FILE = Path("/proc/self/statm")


class _OnlyKey(NamedTuple):
    key: bytes

    def callback(self, domain: str, key: bytes) -> bool:
        return secrets.compare_digest(key, self.key)


class Responder:
    """Serves one client at a time: the one that said hello last.

    The service's public methods are the calls. Its `hello` must forget the earlier client's data.
    """

    def __init__(self, role: str, service: object) -> None:
        self._role, self._service = role, service
        self._client = secrets.token_hex(8)

    def _answer(self, request: Message) -> Any:
        call = request["call"]
        method = None if call.startswith("_") else getattr(self._service, call, None)
        if method is None:
            raise LinkError(f"a {self._role} server has no call {call!r:.40}.")
        if call == "hello":
            if request["role"] != self._role:
                raise LinkError(f"this is a {self._role} server. Check the port.")
            self._client = secrets.token_hex(8)
            return method(request) | {"client": self._client}
        if request["client"] != self._client:
            raise LinkError("it was restarted, or another client took over. Run one at a time.")
        return method(request)

    def reply(self, parts: list[Any]) -> list[Any]:
        try:
            return encode(self._answer(decode(parts)))
        except SimulatorError as error:
            return encode({"error": str(error), "refused": isinstance(error, Refused)})
        except Exception as error:  # whatever was sent, the next request must still be served
            cause = f"{type(error).__name__}: {error!s:.300}"
            return encode({"error": f"the request failed ({cause})."})


def _resident_bytes() -> int:
    """0 on any system but Linux."""
    return int(_MEMORY_FILE.read_text().split()[1]) * mmap.PAGESIZE if _MEMORY_FILE.exists() else 0


def _next_request(socket: "zmq.Socket[bytes]") -> list[zmq.Frame] | None:
    """None if too much arrives first.

    ZeroMQ limits each part of a message, but buffers any number of parts and shows none before the
    last has come. So the only sign of a message that is too large is the memory that it takes.
    """
    before = _resident_bytes()
    while _resident_bytes() - before < _MOST_BUFFERED_BYTES:
        socket.poll(_WAKE_MS)
        # A part without a request's envelope wakes the poll, and is then dropped.
        with suppress(zmq.Again):
            parts = [socket.recv(zmq.NOBLOCK, copy=False)]
            while socket.rcvmore:
                parts.append(socket.recv(copy=False))
                del parts[MOST_PARTS + 1 :]  # one too many is enough for a refusal
            return parts
    return None


@contextmanager
def _listening(address: str, keys: Keys | None) -> Iterator["zmq.Socket[bytes]"]:
    with ExitStack() as stack:
        context = stack.enter_context(zmq.Context())
        if keys:
            # CURVE alone only encrypts: it would admit any client that knows the public key.
            guard = ThreadAuthenticator(context)
            guard.start()
            stack.callback(guard.stop)
            guard.configure_curve_callback(credentials_provider=_OnlyKey(keys.peer))
        socket = stack.enter_context(link_socket(context, zmq.REP, address, keys))
        socket.rcvhwm = 2  # one request at a time, and the slot that CURVE keeps for its credential
        if keys:
            socket.curve_server = True
        try:
            socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            raise LinkError(f"cannot listen on {address}: {error}. Change --listen.") from error
        yield socket


def serve(role: str, service: object, address: str, keys_folder: Path | None) -> None:
    """Prints the address, whose port may have been 0, and answers until interrupted."""
    keys, responder = keys_for(address, keys_folder, "server"), Responder(role, service)
    with suppress(KeyboardInterrupt):
        while True:
            with _listening(address, keys) as socket:
                address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
                print(f"Serving {role} on {address}", flush=True)
                while request := _next_request(socket):
                    socket.send_multipart(responder.reply(request), copy=False)
                    del request  # or it would be kept for as long as the next takes to arrive
            # Closing the socket is the only way to make ZeroMQ let go of the parts.
            print(f"Dropped a message over the limit of {MOST_BYTES >> 20} MB.", file=sys.stderr)
