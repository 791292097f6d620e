import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import harness
from harness.core.cache import Cache
from harness.store.folder import scratch_folder

CONDITIONS = "clean,fog:1,fog:5,rain:3,snow:3,occluder:3,noise:3,glare:3"


@pytest.fixture(scope="module")
def result(scenario, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return harness.run(
        scenario,
        networks=["signs-0.5", "signs-0.25"],
        conditions=CONDITIONS,
        out=folder,
        cache=False,
        workers=2,
    )


def test_the_result_set_opens_with_plain_pandas(result):
    frames = pd.read_parquet(result.path / "frames.parquet")
    assert len(frames) == 2 * 8 * 8
    assert {
        "network",
        "scenario",
        "episode",
        "frame",
        "time_s",
        "condition",
        "severity",
        "frame_score",
        "frame_map",
        "failure",
        "alert",
        "x_m",
        "speed_m_s",
    } <= set(frames)
    assert all((result.path / picture).is_file() for picture in frames["picture"].dropna())
    assert frames["picture"].notna().any()
    manifest = json.loads((result.path / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["status"], manifest["timing"]["threads"]) == (
        1,
        "complete",
        1,
    )
    assert not scratch_folder(result.path).exists()


def test_the_summarys_rows(result):
    summary = pd.read_csv(result.path / "summary.csv", dtype={"severity": str})
    own = summary[summary["network"] == "signs-0.25"].set_index(
        ["scenario", "condition", "severity"]
    )
    assert len(own) == 8 + 7 + 1
    assert own["frames"][
        [("short", "fog", "5"), ("all", "fog", "all"), ("all", "all", "all")]
    ].tolist() == [8, 16, 64]
    assert own["latency_p50_ms"].notna().tolist() == [False] * 15 + [True]
    cells = own.sort_index().loc["short", "ap"]
    assert own["rpc"].iloc[-1] == pytest.approx(cells.drop("clean").mean() / cells["clean"].iloc[0])


def test_latency_keeps_every_sample_of_interleaved_rounds(result):
    latency = result.latency
    assert latency["round"].nunique() >= 5
    assert latency["round"].is_monotonic_increasing
    assert (latency.groupby("round")["network"].nunique() == 2).all()
    assert (
        latency[["prepare_ms", "invoke_ms", "decode_ms", "alert_ms"]].sum(axis=1)
        <= latency["total_ms"]
    ).all()


def test_one_worker_gives_what_two_do(scenario, result, tmp_path):
    again = harness.run(
        scenario,
        networks=["signs-0.5", "signs-0.25"],
        conditions=CONDITIONS,
        out=tmp_path,
        cache=False,
        workers=1,
        latency=False,
    )
    pd.testing.assert_frame_equal(result.detections, again.detections, check_exact=True)
    pd.testing.assert_frame_equal(result.frames, again.frames, check_exact=True)


def test_scoring_again_equals_running_at_that_confidence(scenario, result, tmp_path):
    rescored = harness.score(result.path, confidence=0.2, out=tmp_path / "a")
    rerun = harness.run(
        scenario,
        networks=result.networks,
        conditions=CONDITIONS,
        confidence=0.2,
        out=tmp_path / "b",
        latency=False,
    )
    pd.testing.assert_frame_equal(rescored.by("condition"), rerun.by("condition"))
    assert (rescored.overall["hits"] > result.overall["hits"]).any()


def test_nothing_of_the_users_is_overwritten(scenario, result, tmp_path):
    with pytest.raises(harness.InputError, match="--overwrite"):
        harness.run(scenario, networks="signs-0.25", out=result.path)
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(harness.InputError, match="not a result set"):
        harness.run(scenario, networks="signs-0.25", out=tmp_path, overwrite=True)
    assert (tmp_path / "summary.csv").read_text() == "mine"


class Faulty:
    classes = ("stop",)

    def __init__(self, name):
        self.name = name

    def detect(self, image):
        if self.name == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.name == "hangs":
            time.sleep(600)
        raise RuntimeError("no weights")


def test_faulty_networks_are_broken_and_the_others_finish(scenario, result, tmp_path):
    faulty = [Faulty(name) for name in ("raises", "crashes", "hangs")]
    done = harness.run(
        scenario, networks=[*faulty, "signs-0.25"], out=tmp_path, hang_seconds=2, latency=False
    )
    assert set(done.broken) == {"raises", "crashes", "hangs"}
    assert "no weights" in done.broken["raises"]
    expected = result.select(["signs-0.25"], variants=[("clean", 0)])
    np.testing.assert_array_equal(done.detections["confidence"], expected.detections["confidence"])


def test_a_killed_run_is_unfinished_and_resumes_to_the_same_result(
    eyechart, scenario, result, tmp_path
):
    words = [
        "run",
        str(scenario),
        "-n",
        "signs-0.5",
        "-n",
        "signs-0.25",
        "--conditions",
        CONDITIONS,
        "--no-cache",
        "--out",
        "killed",
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "harness", *words], cwd=tmp_path, start_new_session=True
    )
    while Cache(scratch_folder(tmp_path / "killed")).size() == 0 and process.poll() is None:
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert "unfinished" in eyechart("compare", result.path, "killed", status=2).stderr
    eyechart(*words, "--no-latency")
    pd.testing.assert_frame_equal(harness.load(tmp_path / "killed").detections, result.detections)


def test_thread_counts_stand_side_by_side(scenario, tmp_path):
    result = harness.run(scenario, networks="signs-0.25", threads=[1, 2], out=tmp_path)
    assert (
        result.networks
        == ["signs-0.25@1", "signs-0.25@2"]
        == sorted(set(result.latency["network"]))
    )
    assert result.overall["ap"].nunique() == 1
    assert result.manifest.timing["threads"] == [1, 2]


class Steady:
    """Sure to exactly the threshold, until it has seen `lasts` frames."""

    classes = ("stop",)

    def __init__(self, name, lasts):
        self.name, self.lasts = name, lasts

    def detect(self, image):
        self.lasts -= 1
        if self.lasts < 0:
            sys.exit(0)
        return harness.Detections([[0, 0, 9, 9]], [0.7], [0])


def test_giving_up_at_once_or_while_timed_is_broken_too(scenario, tmp_path):
    result = harness.run(
        scenario,
        networks=[Steady("never", 0), Steady("briefly", 12), Steady("always", 9999)],
        out=tmp_path,
    )
    assert result.broken == {
        "never": "SystemExit: 0",
        "briefly": "SystemExit: 0, while it was timed",
    }
    assert harness.load(tmp_path).overall["false_per_frame"].to_dict() == {"always": 1}


def test_frames_that_are_never_degraded_leave_rpc_alone(scenario, tmp_path):
    (tmp_path / "near.yaml").write_text(scenario.read_text() + "conditions: [clean, 'jpeg:3']")
    (tmp_path / "far.yaml").write_text(scenario.read_text().replace("1900..2000", "2500"))
    alone, mixed = (
        harness.run(
            [tmp_path / f"{name}.yaml" for name in names],
            networks="signs-0.25",
            latency=False,
            out=tmp_path / names[-1],
        )
        for names in (["near"], ["near", "far"])
    )
    assert alone.overall["rpc"].iloc[0] == mixed.overall["rpc"].iloc[0]


def test_a_sample_is_spread_seeded_and_part_of_the_whole(eyechart, scenario, tmp_path):
    job = {"networks": "signs-0.25", "conditions": "fog:2", "latency": False}
    whole = harness.run(scenario, out=tmp_path / "whole", **job)
    words = [
        "run",
        scenario,
        "-n",
        "signs-0.25",
        "--conditions",
        "fog:2",
        "--no-latency",
        "--sample",
        4,
    ]
    assert "Frames: 4 to do, which takes about" in eyechart(*words, "--out", "a").stderr
    first, again = (
        harness.load(tmp_path / "a"),
        harness.run(scenario, sample=4, out=tmp_path / "b", **job),
    )
    assert first.frames["pixels"].tolist() == again.frames["pixels"].tolist()
    assert (first.frames["frame"] // 2).tolist() == [0, 1, 0, 1]
    assert harness.compare(whole, first).verdict == "same"
