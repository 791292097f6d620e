"""Loads a scene for the stand-in by EyeSim's rules, with none of the product's readers.

Points are kept in Unity's axes (x right, y up, z forward) until they are drawn, as in EyeSim.
"""

import math
import shlex
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np

from sim_bridge.scene import Pose
from sim_bridge.shapes.mesh import Mesh, box, cylinder, lathe

LENSES = {"S4": (82.7, 60), "LabBot": (72.7, 105)}
# The corner of the picture, as (column, row), that lies on each corner of the floor, anticlockwise
# from the origin. EyeSim's is `turned`: the floor is the top face of a Unity cube.
FLOORS = {
    "turned": [(1, 0), (0, 0), (0, 1), (1, 1)],
    "upright": [(0, 1), (1, 1), (1, 0), (0, 0)],
    "flipped": [(1, 1), (0, 1), (0, 0), (1, 0)],
}


def ball(diameter):
    latitudes = np.linspace(-1.57, 1.57, 17)
    radii, heights = diameter / 2 * np.cos(latitudes), diameter / 2 * (1 + np.sin(latitudes))
    return lathe(radii, heights, np.full((2, 2, 3), 235, np.uint8))


def lines_of(path):
    lines = (line.strip() for line in path.read_text().splitlines())
    split = shlex.split if path.suffix == ".sim" else str.split
    return [split(line) for line in lines if line and line[0] not in "#;"]


def picture_in(path):
    return cv2.imread(path, cv2.IMREAD_COLOR_RGB)


class Loader:
    def __init__(self, mirror=True, floor="turned"):
        self.mirror, self.floor_corners = mirror, np.array(FLOORS[floor], float)
        self.lenses = dict(LENSES)
        self.models = {
            "Can": [cylinder(33.5, 0, 122, (200, 25, 35))],
            "Soccer": [ball(258)],
            "Golf": [ball(42)],
            "Crate": [box((50, 50, 50), (100, 100, 100), (170, 120, 60))],
        }

    def load(self, scene):
        """What an earlier scene declared stays, and a name that is known is not loaded again."""
        self.placed = []
        for keyword, *words in lines_of(scene):
            if keyword == "world":
                self.load_world(scene.parent / words[0])
            elif keyword in ("object", "robot"):
                self.declare(scene.parent / words[0])
            else:
                if keyword in self.lenses:
                    self.robot, self.lens = len(self.placed), self.lenses[keyword]
                pose = Pose(*map(float, words[:3]))
                self.placed.append(([] if keyword in self.lenses else self.models[keyword], pose))

    def declare(self, path):
        settings = {keyword: words for keyword, *words in lines_of(path)}
        (name,) = settings["name"]
        if "camera" in settings:
            _, up, forward = map(float, settings["camera"][:3])
            self.lenses.setdefault(name, (forward + 22.7, up))
        elif name not in self.models:
            scale = float(settings["scale"][0])
            self.models[name] = self.load_mesh(path.parent / settings["obj"][0], scale)

    def load_world(self, path):
        self.world, paint = [], {"color": (150, 150, 150)}
        for keyword, *words in lines_of(path):
            if keyword == "floor_texture":
                paint = {"texture": picture_in(path.parent / words[0]), "uv": self.floor_corners}
            elif keyword == "floor":
                self.floor = width, height = tuple(map(float, words))
            else:
                self.world.append(self.wall(*map(float, [keyword, *words])))
        corners = np.array([(0, 0, 0), (width, 0, 0), (width, height, 0), (0, height, 0)])
        self.world.append(Mesh(corners, np.array([(0, 1, 2), (0, 2, 3)]), **paint))

    def wall(self, x1, y1, x2, y2, thickness=10, height=300, *color):
        size = (math.dist((x1, y1), (x2, y2)), thickness, height)
        heading = math.degrees(math.atan2(y2 - y1, x2 - x1))
        slab = box((0, 0, 50), size, color or (225, 225, 220))
        return slab.at(Pose((x1 + x2) / 2, (y1 + y2) / 2, heading))

    def load_materials(self, path):
        materials = {}
        for keyword, *words in lines_of(path):
            if keyword == "newmtl":
                paint = materials[words[0]] = {}
            elif keyword == "Kd":
                paint["color"] = [255 * float(word) for word in words]
            elif keyword == "map_Kd":
                paint["texture"] = picture_in(path.parent / words[0])
        return materials

    def load_mesh(self, path, scale):
        listed, triangles = {"v": [None], "vt": [None]}, defaultdict(list)  # counted from 1
        for keyword, *words in lines_of(path):
            if keyword in listed:
                listed[keyword].append([*map(float, words)])
            elif keyword == "mtllib":
                materials = self.load_materials(path.parent / words[0])
            elif keyword == "usemtl":
                material = words[0]
            elif keyword == "f" and len(words) in (3, 4):
                ring = [[*map(int, word.split("/")[:2])] for word in words]
                for corner in (0, 1, 2, 2, 3, 0)[: 3 * (len(ring) - 2)]:
                    point, uv = ring[corner]
                    triangles[material].append([*listed["v"][point], *listed["vt"][uv][:2]])
        return [
            replace(self.drawn(np.array(rows), scale), **materials[material])
            for material, rows in triangles.items()
        ]

    def drawn(self, rows, scale):
        x, up, forward, u, v = rows.T
        right = -x if self.mirror else x  # the loader gives each part a scale of (-1, 1, 1)
        faces = np.arange(len(rows)).reshape(-1, 3)
        return Mesh(
            1000 * scale * np.column_stack([forward, -right, up]),
            faces if self.mirror else faces[:, ::-1],  # their outsides stay outside
            uv=np.column_stack([u, 1 - v]),
        )
