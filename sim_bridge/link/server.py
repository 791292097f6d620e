"""The loop that both servers share: one request, one reply, and no request ends it."""

import secrets
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import zmq
from zmq.auth.thread import ThreadAuthenticator

from sim_bridge.errors import SimulatorError
from sim_bridge.link.keys import keys_for, link_socket
from sim_bridge.link.messages import LinkError, Message, decode, encode

_WAKE_MS = 500  # Windows delivers Ctrl-C only between waits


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
            return encode({"error": str(error)})
        except Exception as error:  # whatever was sent, the next request must still be served
            cause = f"{type(error).__name__}: {error!s:.300}"
            return encode({"error": f"the request failed ({cause})."})


def serve(role: str, service: object, address: str, keys_folder: Path | None) -> None:
    """Prints the address, whose port may have been 0, and answers until interrupted."""
    keys, responder = keys_for(address, keys_folder, "server"), Responder(role, service)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        context = stack.enter_context(zmq.Context())
        if keys:
            # CURVE alone only encrypts: it would admit any client that knows the public key.
            guard = ThreadAuthenticator(context)
            guard.start()
            stack.callback(guard.stop)
            guard.configure_curve_callback(credentials_provider=_OnlyKey(keys.peer))
        socket = stack.enter_context(link_socket(context, zmq.REP, address, keys))
        if keys:
            socket.curve_server = True
        try:
            socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            raise LinkError(f"cannot listen on {address}: {error}. Change --listen.") from error
        print(f"Serving {role} on {socket.getsockopt_string(zmq.LAST_ENDPOINT)}", flush=True)
        while True:
            # A part without a request's envelope wakes the poll, and is then dropped.
            with suppress(zmq.Again):
                socket.poll(_WAKE_MS)
                request = socket.recv_multipart(zmq.NOBLOCK, copy=False)
                socket.send_multipart(responder.reply(request), copy=False)
