"""An input past each limit. `python -m tests.excesses` opens them under a memory cap, and prints
a line of JSON for each, with the seconds that it took and the refusal.
"""

import json
import resource
import struct
import tempfile
import time
import zipfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np

from harness.core.errors import InputError
from harness.networks.labels import read_labels
from harness.sources.catalog import open_sources
from sim_bridge.errors import SimulatorError
from sim_bridge.link.messages import MOST_BYTES, decode

SPARE_BYTES = 300 * 10**6
DRIVE = "camera: {start: [0, 0, 0], drive: [straight: 9000]}\n"


def vast_png(side=20_000):
    """It claims 1.2 GB. A decoder sets that aside before it finds that the rows are missing."""
    header, rows = struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0), zlib.compress(bytes(side))
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def laughs(encoding):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    return f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><annotation>&e9;</annotation>'.encode(
        encoding
    )


def aliases(last):
    return (
        "a0: &a0 [x]\n"
        + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(4))
        + last
    )


def write_recording(path, index, image=b""):
    source = {"name": "a", "classes": [], "conditions": [], "networks": [], "labelled": True}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("recording.json", json.dumps({"format_version": 1, "sources": [source]}))
        archive.writestr("frames.jsonl", index)
        archive.writestr("images/0000000.png", image)


def sparse(size, path):
    with path.open("wb") as file:
        file.truncate(size)


ENTRY = {"scenario": "a", "episode": "0", "frame": 0, "episode_key": "k", "truth": []}
# By file name: its content or what writes it, and what the refusal says.
EXCESSES = {
    "pixels.png": (vast_png(), "250 megapixels"),
    "bytes.png": (partial(sparse, 10**9 + 1), "limit of 1,000 MB"),
    "texture.yaml": (f"world: textured.wld\n{DRIVE}", "250 megapixels"),
    "pixels.eyerec": (
        lambda path: write_recording(path, json.dumps(ENTRY), vast_png()),
        "megapixels",
    ),
    "entry.eyerec": (lambda path: write_recording(path, b" " * (10**7 + 1)), "limit of 10 MB"),
    "bytes.json": (partial(sparse, 2 * 10**9 + 1), "limit of 2,000 MB"),
    "memory.json": (partial(sparse, 10**9), "memory"),
    "endless.json": (lambda path: path.symlink_to("/dev/zero"), "a device"),
    "deep.json": ("[" * 10**6, "nested too deeply"),
    "bytes.txt": (partial(sparse, 251 * 10**6), "limit of 250 MB"),
    "bytes.xml": (partial(sparse, 251 * 10**6), "limit of 250 MB"),
    "deep.xml": ("<a>" * 10**7, "1,000 deep"),
    "entities.xml": (laughs("utf-8"), "declares an entity"),
    "entities-16.xml": (laughs("utf-16"), "declares an entity"),
    "defaults.xml": ('<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>', "or attribute"),
    "names.labels": (partial(sparse, 10**6 + 1), "limit of 1,000,000 bytes"),
    "bytes.yaml": (partial(sparse, 10**9), "limit of 4 MB"),
    "deep.yaml": ("[" * 900_000, "20 deep"),
    "values.yaml": (f"[{'1,' * 400_000}]", "200,000 values"),
    "aliases.yaml": (aliases(f"b: [{'*a4,' * 99}]"), "200,000 values"),
    "keys.yaml": (aliases(f"? [{'*a4,' * 99}]\n: 1"), "200,000 values"),
    "circle.yaml": ("a: &a [*a]", "200,000 values"),
    "texts.yaml": (f"a: &a {'x' * 40_000}\nconditions: [[{'*a,' * 10**5}]]", "10,000,000 char"),
    "base-60.yaml": (f"seed: 1{':1' * 400_000}", "50,000 characters"),
    "frames.yaml": (f"episodes: 100000\n{DRIVE}", "2,000,000 frames"),
    "endless.yaml": (DRIVE.replace("drive", "speed: 1.0e-320, drive"), "2,000,000 frames"),
    "objects.yaml": (
        f"episodes: 100000\nframes: 1\nobjects: [{{kind: can, at: [1, 1], count: 200}}]\n{DRIVE}",
        "5,000,000 objects",
    ),
    "repeats.yaml": (f"scenarios: [{'lap,' * 1000}]\nepisodes: 2000", "listed twice"),
    "message": (b"{}", "limit of 64 MB"),
}


def use(path):
    if path.name == "message":
        return decode([path.read_bytes(), np.empty(MOST_BYTES, np.uint8)])
    if path.suffix == ".labels":
        return read_labels(path, None)
    return next(open_sources(path)[0].clips[0].frames())


def main(folder):
    (folder / "textured.wld").write_text("floor 900 900\nfloor_texture pixels.png")
    for name, (content, _) in EXCESSES.items():
        if callable(content):
            content(folder / name)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    cap = (
        int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + SPARE_BYTES
    )
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for name in EXCESSES:
        start, said = time.process_time(), "accepted"
        try:
            use(folder / name)
        except (InputError, SimulatorError) as error:
            said = str(error)
        print(json.dumps([name, round(time.process_time() - start, 3), said]), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
