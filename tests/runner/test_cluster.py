"""A real scheduler and two workers, which cannot see the client's folder."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

import harness
from harness.core.cache import Cache
from harness.core.files import NETWORKS
from harness.networks.network import Network
from harness.networks.saved_rcnn import SavedRcnn
from harness.runner.dask import environment, payloads
from harness.runner.dask.connecting import check_address, connected
from harness.runner.dask.payloads import Payload, pack, pack_networks, run_payload
from harness.runner.job import Job
from harness.runner.plan import make_plan
from harness.runner.units import without_models
from tests.isolation import with_empty_disk
from tests.servers import ROOT
from tests.sources.datasets import writers

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PHOTOS = [(writers.image(n), [("stop", 5, 5, 30, 30)]) for n in range(3)]
OWN_CODE = """
import os, time
import harness

def darken(image, severity):
    return image // (1 + severity)

class Bright:
    classes = ("stop",)

    def __init__(self, name):
        self.name = name

    def detect(self, image):
        if self.name == "crashes":
            os.abort()
        if self.name == "hangs":
            time.sleep(600)
        return harness.Detections([[5, 5, 30, 30]], [image.mean() / 255], [0])
"""


@contextmanager
def dask(*words, cwd, before=()):
    command = [*before, sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def scheduler(folder, *words):
    file = folder / "scheduler.json"
    with dask("scheduler", "--port", 0, "--scheduler-file", file, *words, cwd=folder) as process:
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home, away = tmp_path_factory.mktemp("client"), tmp_path_factory.mktemp("cluster")
    blind = with_empty_disk(home)
    with ExitStack() as stack:
        address = stack.enter_context(scheduler(away))
        words = ["worker", address, "--nthreads", 1, "--local-directory", away]
        workers = [
            stack.enter_context(dask(*words, nanny, cwd=away, before=blind))
            for nanny in ("--no-nanny", "--nanny")
        ]
        with connected(address) as client:
            client.wait_for_workers(2, timeout=120)
        (home / "own_things.py").write_text(OWN_CODE)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.syspath_prepend(home)
        patch.chdir(home)
        patch.setenv("EYECHART_CACHE", str(home / "cache"))
        writers.coco(home / "photos", PHOTOS)
        yield SimpleNamespace(address=address, workers=workers, home=home)


def run(*sources, **options):
    return harness.run(*sources, latency=False, workers=1, **{"networks": "signs-0.25"} | options)


def test_every_kind_of_input_gives_the_same_result_although_a_worker_is_killed(cluster, scenario):
    import own_things

    shutil.copytree(NETWORKS / "signs-0.25", "mine")
    writers.write(cluster.home / "room.wld", "floor 3000 2000\nfloor_texture floor.png\n")
    writers.write(cluster.home / "floor.png", writers.image(9))
    writers.write(cluster.home / "room.yaml", scenario.read_text() + "world: room.wld")
    writers.mot_video(cluster.home / "video", PHOTOS[::-1])
    writers.voc(cluster.home / "taped", PHOTOS[:2])
    harness.record("taped", out="taped.eyerec", workers=1)
    job = {
        "networks": ["mine", own_things.Bright("bright")],
        "conditions": ["clean,fog:3", {"darken:1": own_things.darken}],
        "cache": False,
    }
    sources = ["room.yaml", "photos", "video", "taped.eyerec"]

    def kill_one(stage, done, total):
        if done:
            cluster.workers[0].kill()

    spread = run(sources, scheduler=cluster.address, progress=kill_one, **job)
    alone = run(sources, **job)
    assert cluster.workers[0].wait(10) == -signal.SIGKILL
    assert spread.networks == ["signs-0.25", "bright"]
    assert spread.frames["alert"].notna().any()
    assert spread.manifest.notes == alone.manifest.notes
    for table in ("frames", "truth", "detections"):
        pd.testing.assert_frame_equal(
            getattr(spread, table), getattr(alone, table), check_exact=True
        )


def test_a_network_that_crashes_or_hangs_there_is_broken(cluster):
    import own_things

    networks = [own_things.Bright(name) for name in ("crashes", "hangs", "bright")]
    result = run("photos", networks=networks, scheduler=cluster.address, hang_seconds=0.5)
    assert (set(result.broken), result.networks) == ({"crashes", "hangs"}, ["bright"])


@pytest.mark.parametrize(
    ("name", "here", "message"),
    [
        ("software", lambda: {"eyechart's code": "older"}, "code is .*, not older"),
        ("_version", lambda name: "0.1", r"ai.edge.litert is .*, not 0\.1"),
    ],
    ids=["code", "library"],
)
def test_workers_with_other_software_are_refused(cluster, monkeypatch, name, here, message):
    monkeypatch.setattr(environment, name, here)
    monkeypatch.setenv("EYECHART_CACHE", str(cluster.home / name))
    with pytest.raises(harness.InputError, match=message):
        run("photos", scheduler=cluster.address)
    (unit,) = make_plan(Job(["photos"], ["signs-0.25"])).units(1)
    assert isinstance(pack(replace(unit, cache=Cache(cluster.home / name)), ""), Payload)


def test_cached_work_is_not_sent_and_other_hardwares_is_kept_apart(tmp_path):
    (unit,) = make_plan(Job([writers.coco(tmp_path, PHOTOS)], ["signs-0.25"])).units(1)
    networks = pack_networks(unit.networks)
    unit = replace(without_models(unit), cache=Cache(tmp_path / "cache"))
    payload = pack(unit, "another processor")
    unit.cache.put(payload.clip_key, run_payload(payload.content, networks)[1])
    assert pack(unit, "another processor").computed == 0
    assert isinstance(pack(unit, ""), Payload)

    with pytest.raises(harness.InputError, match=r"cannot be sent .*lock"):
        pack_networks([Network("a", (), "", 1, detector=threading.Lock())])


def test_weights_that_a_network_knows_by_path_travel_with_it(tmp_path):
    path = writers.write(tmp_path / "mine.safetensors", "weights")
    packed = pack_networks([Network("a", (), "f", 1, detector=SavedRcnn(path, None, "f"))])
    path.unlink()
    assert payloads._unpacked(packed)[0].detector.path.read_text() == "weights"


def test_only_loopback_may_do_without_tls():
    for address in ("tcp://127.0.0.1:1", "tcp://localhost:1", "tcp://[::1]:1", "tls://a.invalid:1"):
        check_address(address)
    for address in ("tcp://a.invalid:1", "tcp://127.0.0.1.invalid:1", "tcp://0.0.0.0:1"):
        with pytest.raises(harness.InputError, match="not on loopback"):
            check_address(address)
    with pytest.raises(harness.InputError, match="tcp://HOST:PORT"):
        check_address("ws://127.0.0.1:1")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_tls_needs_a_scheduler_with_the_right_certificate(tmp_path):
    from dask import config

    for name in ("ours", "theirs"):
        words = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=eyechart"
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.pem"]
        subprocess.run([*words.split(), *files], check=True, capture_output=True)
    cert, key = str(tmp_path / "ours.pem"), str(tmp_path / "ours.key")

    def trusting(name):
        tls = {"ca-file": str(tmp_path / f"{name}.pem"), "client.cert": cert, "client.key": key}
        return config.set({f"distributed.comm.tls.{k}": value for k, value in tls.items()})

    with scheduler(
        tmp_path, "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key
    ) as address:
        with pytest.raises(harness.InputError, match="CA_FILE"), connected(address):
            pass
        with (
            trusting("theirs"),
            pytest.raises(harness.InputError, match="cannot connect"),
            connected(address),
        ):
            pass
        with trusting("ours"), connected(address) as client:
            assert client.nthreads() == {}


def test_an_alert_is_fitted_on_the_cluster_as_it_is_here(cluster):
    writers.write(
        cluster.home / "fit.yaml",
        "scenarios: [approach]\nseed: 7\nepisodes: 30\nframes: 4\n"
        "conditions: [clean, 'defocus:1', 'noise:1', 'fog:5', 'noise:5', 'defocus:5']",
    )
    job = {"networks": "signs-0.25", "latency": False}
    spread = harness.fit_alert("fit.yaml", out="spread", scheduler=cluster.address, **job)
    alone = harness.fit_alert("fit.yaml", out="alone", **job)
    pd.testing.assert_frame_equal(
        spread.drop(columns="file"), alone.drop(columns="file"), check_exact=True
    )
