import json
import os
import re
import shutil
import signal
import socket
import stat
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from harness.sources.scenarios.simulated import builtin_simulator
from sim_bridge.eyesim.files.models import builtin_models
from sim_bridge.link import client as client_module
from sim_bridge.link.client import Client
from sim_bridge.link.keys import keys_for, make_keys
from sim_bridge.link.messages import MOST_BYTES, MOST_PARTS, LinkError, decode, encode
from sim_bridge.link.scenes import scene_from
from sim_bridge.link.simulator import RemoteSimulator
from sim_bridge.scene import Pose, Prop, Scene, World
from sim_bridge.shapes.room import table_layout
from tests.servers import robot_server, sim_server

BALL = Prop("ball", Pose(1600, 900, 0), shape=builtin_models()["soccer"].shape("ball"))
SCENE = Scene(World(layout=table_layout("carolo")), (Prop("stop", Pose(1500, 1150, 200)), BALL))
POSES = Pose(1000, 1000, 0), [prop.pose for prop in SCENE.props]


@pytest.fixture(scope="module")
def sim():
    with sim_server() as server:
        yield server


@pytest.fixture(scope="module")
def robot():
    with robot_server() as server:
        yield server


@contextmanager
def raw(address, kind=zmq.REQ):
    with zmq.Context() as context, context.socket(kind) as connection:
        connection.linger, connection.rcvtimeo = 0, 20_000
        connection.connect(address)
        yield connection


@given(
    arrays.arrays(st.sampled_from(["uint8", "uint16", "int64"]), arrays.array_shapes()), st.text()
)
def test_messages_keep_arrays_and_text(array, text):
    parts = encode({"a": [array.T, array, array], "text": text})
    message = decode([bytes(memoryview(part)) for part in parts])
    assert len(parts) == 3
    assert message["text"] == text
    assert np.array_equal(message["a"][0], array.T)
    assert np.array_equal(message["a"][2], array)


def scene_fields(scene):
    return decode(encode({"scene": scene}))["scene"]


def test_a_scene_is_the_same_after_the_link():
    assert scene_from(scene_fields(SCENE)) == SCENE


def test_a_served_simulator_gives_what_the_local_one_does(sim):
    with closing(RemoteSimulator(sim.address)) as remote:
        remote.prepare([SCENE])
        remote.load(SCENE)
        observed = remote.observe(*POSES)
    builtin_simulator().load(SCENE)
    wanted = builtin_simulator().observe(*POSES)
    assert len(observed.sightings) == 2
    assert observed.sightings == wanted.sightings
    assert np.array_equal(observed.image, wanted.image)
    assert np.array_equal(observed.depth, wanted.depth)


MALFORMED = [
    [b""],
    [b"\xff\xfe{"],
    [b"[1]"],
    [b"[" * 100_000],
    [b'{"version": 2, "call": "hello"}'],
    [b'{"version": 1}'],
    [b'{"version": 1, "call": ["hello"]}'],
    [b'{"version": 1, "call": "__init__", "client": null}'],
    [b'{"version": 1, "x": 1e999}'],
    [b'{"version": 1, "x": {"$part": 7, "type": "uint8", "shape": [1]}}'],
    [b'{"version": 1, "x": {"$part": 1, "type": "object", "shape": [1]}}', b"12345678"],
    [b'{"version": 1, "x": {"$part": 1, "type": "uint8", "shape": [99999, 99999]}}', b"1"],
]


@pytest.mark.parametrize("role", ["sim", "robot"])
def test_malformed_messages_do_not_stop_a_server(role, request):
    address = request.getfixturevalue(role).address
    with raw(address) as connection:
        for parts in MALFORMED:
            connection.send_multipart(parts)
            assert "error" in json.loads(connection.recv())
    with raw(address, zmq.DEALER) as connection:
        connection.send(b"no envelope")
        with connection.get_monitor_socket(zmq.EVENT_DISCONNECTED) as events:
            connection.send_multipart([b"", bytes(MOST_BYTES + 1)])
            assert events.poll(20_000)
            connection.disable_monitor()
    with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
    Client(address, role).close()


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="the server reads its memory from /proc")
def test_a_message_of_many_parts_is_dropped_before_it_fills_the_memory():
    with robot_server() as server:
        before = peak_megabytes(server)
        for count, size in ((12, 60 * 10**6), (7000, 10**5)):
            with raw(server.address) as connection:
                events = connection.get_monitor_socket(zmq.EVENT_DISCONNECTED)
                connection.send_multipart([bytes(size)] * count, copy=False)
                assert events.poll(20_000)
                connection.disable_monitor()
                events.close()
            assert server.stdout.readline().split()[-1] == server.address
        assert peak_megabytes(server) - before < 250
        with raw(server.address) as connection:
            connection.send_multipart([b""] * (MOST_PARTS + 5))
            assert "limit of 100,000 parts" in json.loads(connection.recv())["error"]
        with closing(Client(server.address, "robot")) as client:
            client.call("frames", images=[np.zeros((4700, 4700, 3), np.uint8)], append=False)


def test_senseless_requests_are_refused_and_the_next_is_served(sim):
    good = scene_fields(Scene(World(layout=table_layout("plain")), ()))
    broken = scene_fields(SCENE)
    broken["props"][1]["shape"]["meshes"][0]["faces"] = np.array([[0, 1, 10**9]])
    with closing(Client(sim.address, "sim")) as client:
        for call, fields, message in [
            ("observe", {"robot": [0, 0, 0], "props": []}, "needs a loaded scene"),
            ("load", {}, "KeyError"),
            ("load", {"scene": good | {"camera": {"width": 10**6}}}, "size is off limits"),
            ("load", {"scene": broken}, "missing vertex"),
        ]:
            with pytest.raises(LinkError, match=message):
                client.call(call, **fields)
        with pytest.raises(LinkError, match="over the limit of 64 MB"):
            client.call("load", scene=np.zeros(MOST_BYTES, np.uint8))
        client.call("load", scene=good)


def test_a_client_is_told_of_the_wrong_server_and_of_a_rival(robot):
    with closing(Client(robot.address, "robot")) as first:
        with pytest.raises(LinkError, match="this is a robot server"):
            Client(robot.address, "sim")
        first.call("describe")
        Client(robot.address, "robot").close()
        with pytest.raises(LinkError, match="another client took over"):
            first.call("describe")


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_a_frozen_server_is_noticed_by_its_heartbeat(monkeypatch):
    monkeypatch.setattr(client_module, "_HEARTBEAT_MS", 100)
    monkeypatch.setattr(client_module, "_SILENCE_MS", 1000)
    with robot_server() as server, closing(Client(server.address, "robot")) as client:
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        with pytest.raises(LinkError, match="it has gone"):
            client.call("describe")


def test_only_the_holder_of_the_key_is_answered(tmp_path, eyechart):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    eyechart("keys", ours)
    assert stat.S_IMODE((ours / "client.key_secret").stat().st_mode) == 0o600
    with pytest.raises(LinkError, match="already holds keys"):
        make_keys(ours)
    make_keys(theirs)
    shutil.copy(ours / "server.key", theirs)  # which is public
    with robot_server("--keys", ours) as server:
        for keys in (None, theirs):
            with pytest.raises(LinkError, match="refused the connection"):
                Client(server.address, "robot", keys)
        with closing(Client(server.address, "robot", ours)) as client:
            assert client.call("describe")["machine"]["cores"]
            # Just under the limit, which decrypting must not take it over.
            client.call("frames", images=[np.zeros((4700, 4700, 3), np.uint8)], append=False)


@pytest.mark.parametrize("end", ["server", "client"])
def test_any_address_but_loopback_needs_keys(end, tmp_path):
    """`keys_for` only reads the address; it opens no socket."""
    for host in ("127.0.0.1", "localhost", "[::1]"):
        assert keys_for(f"tcp://{host}:5", None, end) is None
    for host in ("*", "0.0.0.0", "[::]", "127.0.0.1.example"):
        with pytest.raises(LinkError, match="both ends need keys"):
            keys_for(f"tcp://{host}:5", None, end)
    for address in ("pi:5", "tcp://127.0.0.1", "ipc://x:5", "tcp://127.0.0.1:99999"):
        with pytest.raises(LinkError, match="tcp://HOST:PORT"):
            keys_for(address, None, end)
    (tmp_path / f"{end}.key_secret").write_text('public-key = "a"\nsecret-key = "b"\n')
    with pytest.raises(LinkError, match="not a key"):
        keys_for("tcp://127.0.0.1:5", tmp_path, end)
