"""Who may talk to whom: addresses, and the CURVE keys that any but loopback needs."""

import ipaddress
import re
from pathlib import Path
from typing import NamedTuple

import zmq
import zmq.auth

from sim_bridge.link.messages import MOST_BYTES, LinkError

_ENDS = ("server", "client")


class Keys(NamedTuple):
    public: bytes
    secret: bytes
    peer: bytes  # the other end's public key


def make_keys(folder: Path) -> None:
    if any(folder.glob("*.key*")):
        raise LinkError(f"{folder} already holds keys. Give another folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for end in _ENDS:
        (folder / f"{end}.key_secret").touch(0o600)
        zmq.auth.create_certificates(folder, end)


def _certificate(path: Path, secret: bool) -> bytes:
    try:
        key = zmq.auth.load_certificate(path)[secret] or b""
        zmq.curve_public(key)  # refuses what is not a key
    except (OSError, ValueError, IndexError, zmq.ZMQError) as error:
        raise LinkError(
            f"{path}: missing, or not a key. Copy it from the folder that `eyechart keys` made."
        ) from error
    return key


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def keys_for(address: str, folder: Path | None, end: str) -> Keys | None:
    """`end` is "server" or "client". Refuses an address that is unsafe without keys."""
    found = re.fullmatch(r"tcp://([\w.*-]+|\[[\da-fA-F:.]+\]):(\d{1,5})", address)
    if not found or int(found[2]) > 65535:
        raise LinkError(f"'{address}' is not an address. Write it as tcp://HOST:PORT.")
    if folder is not None:
        secret = _certificate(folder / f"{end}.key_secret", secret=True)
        peer = _certificate(folder / f"{_ENDS[end == 'server']}.key", secret=False)
        return Keys(zmq.curve_public(secret), secret, peer)
    if not is_loopback(found[1]):
        raise LinkError(
            f"{address} is not on loopback, so both ends need keys. Make them with "
            "`eyechart keys DIR`, and give each end --keys DIR."
        )
    return None


def link_socket(
    context: "zmq.Context[zmq.Socket[bytes]]", kind: int, address: str, keys: Keys | None
) -> "zmq.Socket[bytes]":
    socket = context.socket(kind)
    socket.linger, socket.maxmsgsize, socket.ipv6 = 0, MOST_BYTES, "[" in address
    if keys:
        socket.curve_publickey, socket.curve_secretkey = keys.public, keys.secret
    return socket
