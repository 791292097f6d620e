"""The asking end of the link."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zmq

from sim_bridge.link.keys import keys_for, link_socket
from sim_bridge.link.messages import LinkError, Message, Refused, decode, encode

_HELLO_SECONDS = 6
# ZeroMQ's own thread answers these, so a busy server is told from a dead one.
_HEARTBEAT_MS, _SILENCE_MS = 1000, 6000
_TROUBLE = (
    zmq.EVENT_DISCONNECTED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


class Client:
    def __init__(
        self, address: str, role: str, keys_folder: Path | None = None, patience: float = 120
    ) -> None:
        """`patience` is how many seconds a live server may work on one call."""
        keys = keys_for(address, keys_folder, "client")
        self.name, self._role, self._patience = f"the {role} server at {address}", role, patience
        self._context = zmq.Context()
        self._socket = link_socket(self._context, zmq.REQ, address, keys)
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = _HEARTBEAT_MS, _SILENCE_MS
        self._socket.sndtimeo = _SILENCE_MS
        if keys:
            self._socket.curve_serverkey = keys.peer
        self._trouble = self._socket.get_monitor_socket(_TROUBLE)
        self._id: str | None = None
        try:
            self._socket.connect(address)
            self.greeting = self.call("hello", role=role)
            self._id = str(self.greeting.get("client"))
        except BaseException:
            self.close()
            raise

    def _receive(self, call: str) -> list[Any]:
        seconds = self._patience if self._id else _HELLO_SECONDS
        ready, _, _ = zmq.select([self._socket, self._trouble], [], [], seconds)
        if self._socket in ready:
            return self._socket.recv_multipart(copy=False)
        start = f"Start `eyechart serve {self._role}` there"
        if not ready and self._id:
            raise LinkError(f"it gave no answer to `{call}` in {seconds:g} s. Restart it.")
        if not ready:
            raise LinkError(f"no answer in {seconds} s. {start}, and check the address.")
        if self._id:
            raise LinkError(f"it has gone, during `{call}`. {start} again.")
        raise LinkError("it refused the connection. Give both ends --keys from the same folder.")

    def call(self, call: str, **fields: Any) -> Message:
        try:
            self._socket.send_multipart(encode({"call": call, "client": self._id} | fields))
            reply = decode(self._receive(call))
            if "error" in reply:
                raise (Refused if reply.get("refused") else LinkError)(str(reply["error"]))
        except Refused as error:
            raise Refused(f"{self.name}: {error}") from error
        except (LinkError, zmq.ZMQError) as error:
            raise LinkError(f"{self.name}: {error}") from error
        return reply

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Round code that takes a reply apart, since anyone may have written the server."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise LinkError(
                f"{self.name}: its reply does not follow docs/link-protocol.md ({error!r:.100})."
            ) from error

    def close(self) -> None:
        self._context.destroy(linger=0)
