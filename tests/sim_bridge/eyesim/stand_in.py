"""A server that speaks EyeSim's wire protocol, with its quirks. It shares no code with the client.

Pictures lag behind moves. The robot takes an id from the objects' counter and falls after a move.
Replies come in pieces, after packets that nobody asked for, and an unknown command gets none.

The 2018 dialect has poses without z and moves without an acknowledgement. In the two of 2019, a
robot's angle is set clockwise and read anticlockwise, and an object's is off by a quarter turn.
From August 2019 a byte comes before the robot's pose.
"""

import math
import socket
import struct
from argparse import ArgumentParser
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from sim_bridge.builtin.simulator import BuiltinSimulator
from sim_bridge.scene import Camera, Layout, Pose, Prop, Scene, Shape, Wall, World
from tests.sim_bridge.eyesim.stand_in_files import FLOORS, Loader

ORIGIN = Pose(0, 0, 0)


class StandIn:
    def __init__(self, options):
        self.options = options
        self.files = Loader(options.mirror, options.floor)
        for scene in [*options.earlier, options.scene]:
            self.files.load(scene)
        self.things = [[*pose] for _, pose in self.files.placed]  # x, y, heading; id is index + 1
        self.robot = self.files.robot
        self.falling = 0
        self.size, self.loaded, self.drawn = (160, 120), None, (None, None)
        self.pending = deque([self.snapshot()] * options.stale)
        self.renderer = BuiltinSimulator()

    def snapshot(self):
        return self.size, [Pose(*thing) for thing in self.things]

    def render(self, size, poses):
        others = [n for n in range(len(poses)) if n != self.robot]
        if size != self.loaded:
            parts = [self.files.world, *(self.files.placed[n][0] for n in others)]
            props = [Prop("crate", ORIGIN, shape=Shape(tuple(meshes))) for meshes in parts]
            # The renderer is left only its sky to lay out, as far as this wall of no length.
            sky = Layout((1, 1), (Wall(*self.files.floor, *self.files.floor),))
            camera = Camera(*size, self.options.fov, *self.files.lens)
            self.renderer.load(Scene(World(layout=sky), props, camera))
            self.loaded = size
        turn = self.options.mesh_offset
        props = [poses[n]._replace(heading=poses[n].heading + turn) for n in others]
        image = self.renderer.observe(poses[self.robot], [ORIGIN, *props]).image
        if self.options.noise:
            image[np.random.default_rng(len(props)).random(image.shape[:2]) < 0.01] = 255
        return image.tobytes()

    def picture(self):
        self.pending.append(self.snapshot())
        shown = self.pending.popleft()
        if shown != self.drawn[0]:
            self.drawn = shown, self.render(*shown)
        return self.drawn[1]

    def pose(self, place):
        x, y, heading = self.things[place]
        if place != self.robot:
            return struct.pack(">4i", round(x), round(y), 0, round(heading - 90) % 360)
        self.falling = max(0, self.falling - 1)
        phi = round(heading + self.options.robot_offset) % 360
        # While it falls it is also a little way from where it will rest.
        return struct.pack(">4i", round(x) + 9 * self.falling, round(y), 5 * self.falling, phi)

    def command(self, letter, arguments):
        """The reply's type and payload, or None."""
        if letter == "F":
            self.size = struct.unpack(">Bhh", arguments)[1:]
        elif letter == "y":
            _, distance = struct.unpack(">hh", arguments)
            robot = self.things[self.robot]
            robot[0] += distance * math.cos(math.radians(robot[2]))
            robot[1] += distance * math.sin(math.radians(robot[2]))
        elif letter == "f":
            return 0x0B, self.picture()
        elif letter == "L":
            return 0x0D, b""
        elif self.options.dialect == "2018":
            return self.command_of_2018(letter, arguments)
        elif letter == "1":
            return 0x09, b"\1" * (self.options.dialect == "2019-08") + self.pose(self.robot)
        elif letter == "3":
            (number,) = struct.unpack(">i", arguments)
            return 0x09, b"\1" + self.pose(number - 1) if 0 < number <= len(self.things) else b"\0"
        elif letter in "24":
            number, x, y, _, phi = struct.unpack(">5i", arguments)
            if letter == "2":
                self.things[self.robot], self.falling = [x, y, self.options.robot_offset - phi], 3
            else:
                self.things[number - 1] = [x + self.options.push, y, 90 - phi]
            return 0x09, b"ok"
        elif letter in "56":
            return 0x09, struct.pack(">i", 1 if letter == "5" else len(self.things) - 1)
        return None

    def command_of_2018(self, letter, arguments):
        number = self.robot + 1 if letter in "12" else int.from_bytes(arguments[:4], "big")
        found = 0 < number <= len(self.things)
        if letter in "24" and found:
            x, y, phi = struct.unpack_from(">3i", arguments, 4 * (letter == "4"))
            self.things[number - 1] = [x, y, 90 - phi]
        elif letter in "13":
            x, y, heading = map(round, self.things[number - 1]) if found else (0, 0, 90)
            pose = struct.pack(">3i", x, y, (heading - 90) % 360)
            return 0x09, bytes([found]) * (letter == "3") + pose
        return None

    def talk(self, client):
        def send(kind, payload=b""):
            packet = bytes([kind]) + len(payload).to_bytes(4, "big") + payload
            for piece in (packet[:2], packet[2:7], packet[7:]):
                client.sendall(piece)

        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        send(0x02)
        send(0x05)
        while header := client.recv(5):
            length = int.from_bytes(header[1:], "big")
            body = client.recv(length) if length else b""
            if header[0] == 0x0A and (reply := self.command(chr(body[0]), body[1:])):
                send(0x0E, b"\0\0\0\1radio\0")
                send(*reply)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("scene", type=Path)
    parser.add_argument("--earlier", type=Path, nargs="*", default=[], help="scenes loaded before")
    parser.add_argument("--dialect", choices=("2018", "2019-06", "2019-08"), default="2019-08")
    parser.add_argument("--no-mirror", dest="mirror", action="store_false")
    parser.add_argument("--floor", choices=FLOORS, default="turned")
    parser.add_argument("--fov", type=float, default=60)
    parser.add_argument("--stale", type=int, default=4)
    for name in ("--robot-offset", "--mesh-offset", "--push"):
        parser.add_argument(name, type=int, default=0)
    parser.add_argument("--noise", action="store_true")
    stand_in = StandIn(parser.parse_args())
    with socket.create_server(("127.0.0.1", 0)) as server:
        print(server.getsockname()[1], flush=True)
        while True:
            with server.accept()[0] as client, suppress(ConnectionError):
                stand_in.talk(client)
