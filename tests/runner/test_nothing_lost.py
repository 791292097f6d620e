import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.core.writer import Writer
from harness.store import folder as folders
from harness.store.baseline import promote_to
from tests.coco_files import scored
from tests.isolation import with_empty_disk
from tests.servers import ROOT
from tests.sources.datasets import writers

JOB = {"networks": "signs-0.25", "conditions": "clean,fog", "latency": False, "workers": 1}
STALL = """
import pathlib, time

def stall(image, severity):
    pathlib.Path("stalled").touch()
    time.sleep(600)
"""
# The disk lasts only as long as this process, so it does all the runs.
FILLING = """
import json, os, pathlib, shutil, sys
import harness
from harness.core.writer import Writer

def run(job, out, free):
    ballast = pathlib.Path("disk/ballast")
    ballast.write_bytes(bytes(max(0, shutil.disk_usage("disk").free - free)))
    try:
        harness.run("photos", out=out, **job)
    except (harness.InputError, OSError) as error:
        print(json.dumps([str(error), json.load(open(f"{out}/manifest.json"))["status"]]))
    ballast.unlink()

job = json.loads(sys.argv[1])
os.environ["EYECHART_CACHE"] = "disk/cache"
run(job, "cache-full", 8192)
run(job, "cache-full", 10**9)
run(job, "disk/result", 16384)
run(job, "disk/result", 10**9)
shutil.copytree("disk/result", "result-full")
"""


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    writers.coco(
        tmp_path / "photos", [(writers.image(n), [("stop", 5, 5, 30, 30)]) for n in (0, 1)]
    )
    return tmp_path / "photos"


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


def test_a_full_disk_is_named_and_the_same_command_resumes(photos, tmp_path):
    (tmp_path / "disk").mkdir()
    command = [*with_empty_disk(tmp_path / "disk"), sys.executable, "-c", FILLING, json.dumps(JOB)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    (cache, first), (result, second) = map(json.loads, done.stdout.splitlines())
    assert "disk is full. Free some space" in cache
    assert result.startswith("disk/result/")
    assert "No space left on device. Free some space" in result
    assert first == second == "running"
    unbroken = harness.run(photos, out="unbroken", **JOB)
    for name in ("cache-full", "result-full"):
        pd.testing.assert_frame_equal(harness.load(name).frames, unbroken.frames, check_exact=True)
        assert files_in(Path(name)) == files_in(unbroken.path)


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)],
    ids=["ctrl-c", "kill-9"],
)
def test_a_stopped_run_leaves_no_worker_and_frees_its_folder(photos, send, number, status):
    Path("slow.py").write_text(STALL)
    words = "run photos -n signs-0.25 --workers 1 --conditions slow.py:stall:1"
    with subprocess.Popen(
        [sys.executable, "-m", "harness", *words.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not Path("stalled").exists():
                assert process.poll() is None
                time.sleep(0.02)
            with pytest.raises(harness.InputError, match="another run is writing"):
                harness.run(photos, out="results/photos-001", **JOB)
            assert harness.run(photos, **JOB).path.name == "photos-002"
            send(process.pid, number)
            # Workers share this pipe, so it ends only when they have.
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == status
    with pytest.raises(harness.InputError, match="unfinished"):
        harness.compare("results/photos-002", "results/photos-001")
    Path(f"results/photos-001/.{'0' * 32}.part.parquet").write_text("half of a table")
    assert files_in(harness.run(photos, **JOB).path) == files_in(Path("results/photos-002"))
    assert sorted(os.listdir("results")) == ["photos-001", "photos-002"]


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        claims = [folders.claimed(None, "a", Writer("run")) for _ in range(8)]
        assert len(set(pool.map(stack.enter_context, claims))) == 8


def test_a_result_that_is_finished_just_before_the_lock_is_kept(tmp_path, monkeypatch):
    result, lock = scored(tmp_path, [([(0, 0, 0, 9, 9, False)], [])]), folders.FileLock

    def overtaken(path):
        result.write(tmp_path / "out")
        return lock(path)

    monkeypatch.setattr(folders, "FileLock", overtaken)
    with (
        pytest.raises(harness.InputError, match="--overwrite"),
        folders.claimed(tmp_path / "out", "a", Writer("run")),
    ):
        pass


def test_promotions_at_once_keep_every_baseline(tmp_path):
    result = scored(tmp_path, [([(0, 0, 0, 9, 9, False)], [])])
    with ThreadPoolExecutor(4) as pool:
        kept = list(pool.map(promote_to, [result.path] * 4, [tmp_path / "baseline"] * 4))
    assert kept.count(None) == 1
    assert len([harness.load(folder) for folder in tmp_path.glob("baseline*")]) == 4
