"""The client against literal bytes, so that it cannot share a mistake with the stand-in."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.connection import Connection, WirePose

GREETING = "02 00000000 05 00000000"
POSE = "09 00000010 000003E8 FFFFFFFE 00000004 0000005A"
OPENING = "01 00000000 0A 00000005 31 00000000"


@contextmanager
def playing(replies, hang_up=False):
    """Yields a port that sends `replies` a few bytes at a time, and the bytes that it heard."""
    heard, content = bytearray(), bytes.fromhex(replies)

    def play():
        with server.accept()[0] as client, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start in range(0, min(len(content), 90), 3):
                client.sendall(content[start : start + 3])
            client.sendall(content[90:])
            if hang_up:
                client.shutdown(socket.SHUT_WR)
            while piece := client.recv(1024):
                heard.extend(piece)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=play, daemon=True)
        thread.start()
        yield server.getsockname()[1], heard
        thread.join(5)


def test_sends_the_documented_bytes():
    image = "0B 00038400" + "010203" + "00" * (320 * 240 * 3 - 3)
    with playing(GREETING + POSE + image + "0D 00000000" + POSE) as (port, heard):
        connection = Connection(port)
        connection.resize(320, 240)
        frame = connection.image()
        connection.drive_straight(500, 200)
        pose = connection.pose(0)
        connection.close()
    assert frame.shape == (240, 320, 3)
    assert frame[0, 0].tolist() == [1, 2, 3]
    assert pose == (1000, -2, 4, 90)
    assert heard == bytes.fromhex(
        OPENING
        + "0A 00000006 46 01 0140 00F0"
        + "0A 00000001 66"
        + "0A 00000005 79 00C8 01F4"
        + "0A 00000001 4C"
        + "0A 00000005 31 00000000"
        + "0A 00000005 78 0000 0000"
        + "03 00000000"
    )


def test_a_robots_pose_may_follow_a_byte():
    later = "09 00000011 01 000003E8 FFFFFFFE 00000004 0000005A"
    with playing(GREETING + later + later + "09 00000012" + "00" * 18) as (port, _):
        connection = Connection(port)
        assert connection.pose(0) == (1000, -2, 4, 90)
        with pytest.raises(SimulatorError, match="sent 18 bytes"):
            connection.pose(0)
        connection.close()


def test_moves_and_reads_objects():
    found = "09 00000011 01 00000001 00000002 00000003 00000004"
    replies = GREETING + POSE + "09 00000000" + "0E 00000001 00" + found + "09 00000001 00"
    with playing(replies) as (port, heard):
        connection = Connection(port)
        connection.move(7, WirePose(256, -1, 0, 359))
        assert connection.pose(7) == (1, 2, 3, 4)
        assert connection.pose(8) is None
        connection.close()
    moved = "0A 00000015 34 00000007 00000100 FFFFFFFF 00000000 00000167"
    assert heard.startswith(bytes.fromhex(OPENING + moved + "0A 00000005 33 00000007"))


@pytest.mark.parametrize(
    ("replies", "hang_up", "message"),
    [
        (GREETING + "09 0000000C" + "00" * 12, False, "2018 dialect"),
        ("04 00000012" + b"No robot in scene\0".hex(), False, "refused: No robot in scene"),
        (GREETING, False, "no answer to command `1` in 0.5 s"),
        (GREETING + "09 00000010 0000", True, "has gone"),
        (b"HTTP/1.1 400 Bad Request".hex(), False, "another program"),
    ],
)
def test_says_what_is_wrong_with_the_other_end(replies, hang_up, message):
    with playing(replies, hang_up) as (port, _), pytest.raises(SimulatorError, match=message):
        Connection(port, timeout=0.5)


def test_says_when_nothing_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(SimulatorError, match="cannot be reached"):
            Connection(reserved.getsockname()[1])
