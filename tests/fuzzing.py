"""Damages sound inputs at random. A parser may accept one or refuse it, but nothing else.

`python -m tests.fuzzing SECONDS [TARGET...]` gives each target that much processor time, and prints
a seed for each kind of failure. The test suite runs the first few seeds.
"""

import io
import json
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import harness
from harness.conditions.variants import parse_conditions
from harness.core.errors import InputError
from harness.core.files import NETWORKS, SCENARIOS
from harness.core.frames import Frame, FrameInfo, Source, Truth
from harness.networks.catalog import load_networks
from harness.networks.labels import read_labels
from harness.runner.units import FrameFacts, unpack_facts
from harness.sources.catalog import open_sources
from harness.sources.recording import EncodedFrame, write_recording
from harness.sources.scenarios.simulated import episodes_of
from harness.store.manifest import Manifest
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.sims import read_scene
from sim_bridge.link import scenes
from sim_bridge.link.client import Client
from sim_bridge.link.messages import decode, encode
from sim_bridge.link.server import Responder
from sim_bridge.protocol import Observation, Sighting
from sim_bridge.scene import Camera, Pose, Scene, World
from tests.networks import tiny_models
from tests.networks.test_inferred import yolo_table
from tests.sources import bag_files
from tests.sources.datasets import writers

PHOTOS = [(writers.image(n), [("stop", 5, 5, 30, 30), ("parking", 9, 2, 60, 20)]) for n in range(2)]
NUMBERS = ["0", "-1", "0.5", "1e-320", "1e308", "1e999", "nan", "-inf", "9" * 30, "9" * 400, "²"]
WORDS = [*NUMBERS, "9" * 5000, "", "null", "true", "[]", "{}", '""', "[[1]]", "..", "/", "~x/y"]
WORDS += [
    "\0",
    '"\\0"',
    '"\\ud800"',
    "x" * 300,
    "!!int x",
    "!!bool x",
    "!!timestamp x",
    "!!set {a}",
]
WORDS += ["!!binary x", "&a [*a]", "2020-13-45", "=", "1..", "\n", "é", "<a/>", "&#0;", "{1: 2}"]
VALUES = [None, True, 0, -1, 0.5, 1e308, 10**30, 10**400, float("nan"), float("inf"), "", "x", "1"]
VALUES += ["\0", "\ud800", "x" * 300, "/", [], [[]], [None], [1, 2], ["x"], {}, {"x": 1}]
_TOKEN = re.compile(rb"[\w.+-]+")


def _slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from _slots(value[key])


def _damaged_json(content, rng):
    top = [json.loads(content)]
    holder, key = rng.choice(list(_slots(top)))
    if rng.random() < 0.15 and holder is not top:
        del holder[key]
    else:
        holder[key] = rng.choice(VALUES)
    return json.dumps(top[0]).encode()


def damaged(content, rng):
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        kind, place = rng.random(), rng.randrange(len(content) + 1)
        tokens, lines = list(_TOKEN.finditer(content)), content.split(b"\n")
        with suppress(ValueError):
            if kind < 0.6:
                content = _damaged_json(content, rng)
                continue
        if kind < 0.75 and tokens:
            token, other = rng.choice(tokens), rng.choice(tokens)[0]
            word = rng.choice((rng.choice(WORDS).encode(), rng.choice(NUMBERS).encode(), other))
            content = content[: token.start()] + word + content[token.end() :]
        elif kind < 0.85:
            lines[rng.randrange(len(lines))] = rng.choice((b"", rng.choice(lines)))
            content = b"\n".join(lines)
        elif kind < 0.97:
            content = content[:place] + rng.randbytes(1) + content[place + 1 :]
        else:
            content = content[:place]
    return content


def _damaged_zip(content, rng):
    archive, copy = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    chosen = rng.choice([*archive.namelist(), "frames.jsonl"])
    with zipfile.ZipFile(copy, "w") as out:
        for name in archive.namelist():
            out.writestr(
                name, damaged(archive.read(name), rng) if name == chosen else archive.read(name)
            )
    return copy.getvalue()


def _flipped(content, rng):
    """A model is full of offsets, so its length stays."""
    place = rng.randrange(len(content))
    return (
        content[:place]
        + bytes([rng.choice((0, 1, 255, rng.randrange(256)))])
        + content[place + 1 :]
    )


def _files(folder, texts):
    return [writers.write(folder / name, text) for name, text in texts.items()]


def _use_frames(path):
    """As far as the cache and the conditions take them."""
    for source in open_sources(path):
        for clip in source.clips[:1]:
            clip.content_key()
            frames = list(clip.frames())
            for facts in unpack_facts(
                json.dumps([FrameFacts.of(frame) for frame in frames]).encode()
            ):
                assert np.isfinite([box[1:5] for box in facts.info.truth]).all()
                "".join([*facts.info[:2], *(box.label for box in facts.info.truth)]).encode()
            parse_conditions(["fog:3"])[0].apply(frames[0], 0)
        parse_conditions(source.conditions)


def _use_episodes(path):
    for source in open_sources(path):
        source.name.encode()
        for episode in episodes_of(source)[:2]:
            encode({"moment": episode.moment(episode.frames - 1), "scene": episode.scene})


def data_set(writer, folder):
    writer(folder, PHOTOS)
    files = [one for one in folder.rglob("*.*") if one.suffix not in (".png", ".mkv")]
    return sorted(files), lambda _: _use_frames(folder)


def images(folder):
    kinds = ("png", "jpg", "bmp", "webp", "tif", "ppm")
    return _files(folder, {f"a.{kind}": writers.image(0, 16, 12) for kind in kinds}), _use_frames


def scenario(folder):
    texts = {
        path.name: re.sub(r"(?m)^episodes:.*", "episodes: 1", path.read_text())
        for path in sorted(SCENARIOS.glob("*.yaml"))
    }
    suite = f"scenarios: [{min(texts)}]\nfps: 2\nconditions: [clean, fog: 3]\nnetworks: signs-*\n"
    return _files(folder, texts | {"suite.yaml": suite}), _use_episodes


EYESIM = {
    "a.sim": "world a.wld\nworld a.maz\nrobot a.robi\nobject a.esObj\nstop 9 9 90\nbot S 0\n",
    "a.wld": "floor 900 900\nfloor_texture a.png\npush 1 2 30\n0 0 900 0\npop\n0 9 9 9 5 80\n",
    "a.maz": " _ _\n|S x|\n|_ _|\n360\n",
    "a.robi": "drive DIFFERENTIAL_DRIVE\nname bot\nmodel a.obj 0 0 0 0 90 0\ncamera 0 60 60 0 0\n",
    "a.esObj": "obj a.obj\nname stop\nscale 0.1\n",
    "a.obj": "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 1\ng a\nusemtl m\nf 1/1 2/1 -1/1\n",
    "a.mtl": "newmtl m\nKd 1 0 0\nmap_Kd a.png\n",
    "a.png": writers.image(0, 8, 8),
}


def eyesim(folder):
    def use(_):
        harness.inspect(folder / "a.sim")
        _use_episodes(writers.write(folder / "a.yaml", "world: a.sim"))

    return _files(folder, EYESIM), use


def card(folder):
    shutil.copytree(NETWORKS / "signs-0.25", folder, dirs_exist_ok=True)
    (folder / "alert.npz").unlink()

    def use(_):
        (network,) = load_networks([folder])
        "".join([network.name, *filter(None, network.classes)]).encode()

    return [folder / "card.json"], use


def models(folder):
    table, names = yolo_table().T, writers.write(folder / "labels.txt", "a\nb\nc")
    files = [
        tiny_models.colour_model(folder / "a.tflite"),
        tiny_models.onnx_model(folder / "b.onnx", (table, table), names="ab"),
    ]
    return files, lambda path: load_networks([path], names if path == files[0] else None)


def labels(folder):
    texts = {
        "lines.txt": "???\nstop\nparking\n",
        "numbered.txt": "0 stop\n1: 'parking'\n",
        "map.pbtxt": "item {\n id: 1\n name: 'stop'\n}\nitem { id: 2 display_name: \"parking\" }\n",
        "embedded.txt": "{'names': {0: 'stop', 1: 'parking'}}",
        "names.json": '{"names": {"0": "stop", "1": "parking"}}',
        "names.yaml": "names:\n  0: stop\n  1: parking\n",
    }
    return _files(folder, texts), lambda path: [read_labels(path, count) for count in (None, 2)]


def recording(folder):
    info = FrameInfo("a", "0", 0, "key", (Truth("stop", 1, 1, 9, 9, distance_m=1),), time_s=0)
    frame = Frame(info, writers.image(0, 16, 12), np.full((12, 16), 900, np.uint16))
    write_recording(folder / "a.eyerec", [Source("a", ("stop",), [])], [EncodedFrame.of(frame)])
    return [folder / "a.eyerec"], _use_frames


def bags(folder):
    messages = [("/a", n, n, bag_files.raw(writers.image(n, 8, 6))) for n in range(2)]
    paths = [bag_files.write_bag(folder / form, form, messages) for form in bag_files.FORMS]
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return files, lambda path: _use_frames(path if path in paths else path.parent)


def videos(folder):
    cases = Path(__file__).parent / "sources" / "cases"
    paths = (path for path in sorted(cases.glob("*/videos/*")) if path.suffix != ".txt")
    return [Path(shutil.copy(path, folder)) for path in paths], _use_frames


def manifest(folder):
    sample = min((Path(__file__).parent / "formats").rglob("manifest.json"))
    return [Path(shutil.copy(sample, folder))], lambda _: Manifest.read(folder)


def conditions(folder):
    files = _files(folder, {"a": "clean,fog:3,rain:2.5, weather:1..5,all"})
    return files, lambda path: parse_conditions([path.read_text(errors="surrogateescape")])


def link(folder):
    """A request as the server takes it, and a reply as the client does."""
    contents = read_scene(_files(folder / "scene", EYESIM)[0], [])
    scene, camera = Scene(World(layout=contents.layout), contents.props({})), Camera(4, 3)
    sighting = Sighting(0, "stop", (0, 0, 2, 2), 900, 1, 0)
    image, depth = writers.image(0, 4, 3), np.ones((3, 4), np.uint16)
    seen = Observation(image, depth, (sighting,), Pose(0, 0, 0))
    request = encode({"call": "hello", "role": "sim", "scene": scene})
    reply = encode(vars(seen))
    server = Responder(
        "sim", SimpleNamespace(hello=lambda given: {"ok": bool(scenes.scene_from(given["scene"]))})
    )

    def use(path):
        if path.name == "request":
            assert decode(server.reply([path.read_bytes(), *request[1:]])).keys() & {"ok", "error"}
            return
        message = decode([path.read_bytes(), *reply[1:]])
        with Client.reading(SimpleNamespace(name="the server")):
            got = scenes.observation_from(message, camera)
        assert np.isfinite([*got.robot, *(edge for one in got.sightings for edge in one.box)]).all()

    return _files(folder, {"request": request[0].decode(), "reply": reply[0].decode()}), use


# Each writes its samples, and gives them and the function that reads one.
TARGETS = {
    target.__name__: target
    for target in (
        scenario,
        card,
        models,
        labels,
        eyesim,
        link,
        recording,
        bags,
        videos,
        manifest,
        conditions,
        images,
    )
} | {writer.__name__: partial(data_set, writer) for writer in writers.WRITERS}


def try_seed(files, use, seed):
    rng = random.Random(seed)
    path = rng.choice(files)
    sound = path.read_bytes()
    ways = {".eyerec": _damaged_zip, ".tflite": _flipped, ".onnx": _flipped}
    path.write_bytes(
        (ways.get(path.suffix, damaged) if rng.random() < 0.8 else damaged)(sound, rng)
    )
    try:
        with suppress(InputError, SimulatorError), warnings.catch_warnings(action="ignore"):
            use(path)
    finally:
        path.write_bytes(sound)


class TooSlow(BaseException):
    pass


def _too_slow(*_):
    raise TooSlow


def failures(name, seconds):
    found, seed, end = {}, 0, time.process_time() + seconds
    with tempfile.TemporaryDirectory() as folder:
        files, use = TARGETS[name](Path(folder))
        for path in files:
            use(path)
        while time.process_time() < end:
            try:
                signal.setitimer(signal.ITIMER_PROF, 2)
                try_seed(files, use, seed)
            except (Exception, TooSlow) as error:
                steps = traceback.extract_tb(error.__traceback__)
                *_, last = (
                    one
                    for one in steps
                    if not one.filename.startswith((sys.prefix, sys.base_prefix, "<"))
                )
                said = f"seed {seed}: {Path(last.filename).name}:{last.lineno}: {error!a:.150}"
                found.setdefault((type(error), last.filename, last.lineno), said)
            signal.setitimer(signal.ITIMER_PROF, 0)
            seed += 1
    print(f"{name}: {seed:,} inputs", *found.values(), sep="\n  ", flush=True)
    return len(found)


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, _too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))
    sys.exit(int(sum(failures(name, float(sys.argv[1])) for name in sys.argv[2:] or TARGETS) > 0))
