import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analysis.replay import Replay
from harness.reports.formats import as_json
from harness.reports.replay import replay_page
from tests.coco_files import scored

FAST, SLOW = "signs-0.25", "signs-0.5"
THESIS = {FAST: 227, SLOW: 691}
# The sign starts 1 m ahead of the lens, which closes on it at 0.5 m/s.
SCENE = """\
fps: 20
conditions: [clean, defocus:4]
objects:
  - {kind: stop, at: [2083, 550], pole_height: 20}
camera:
  start: [1000, 550, 0]
  speed: 500
  drive: [straight: 850]
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    (folder / "closing.yaml").write_text(SCENE)
    return harness.run(
        folder / "closing.yaml", networks=[SLOW, FAST], latency=False, out=folder / "result"
    )


def seeing(result, *shifts, chosen=True):
    """As if the chosen frames each gave the true box, moved sideways by each of `shifts`."""
    rows = result.frames[np.broadcast_to(chosen, len(result.frames))].reset_index(names="row")
    boxes = rows[["row", "network", "frame_id"]].merge(result.truth, on="frame_id")
    moved = [boxes.assign(x1=boxes["x1"] + shift, x2=boxes["x2"] + shift) for shift in shifts]
    return replace(result, detections=pd.concat(moved, ignore_index=True).assign(confidence=0.9))


def test_with_no_latency_it_equals_the_per_frame_figures(result):
    for case in (result, seeing(result, 0, 400, chosen=result.frames.index % 3 == 0)):
        played = harness.replay(case, latency_ms={FAST: 0, SLOW: 0}, confirm=1)
        columns = ["frames", "sensitivity", "false_per_frame"]
        assert played.table[columns].to_numpy() == pytest.approx(case.overall[columns].to_numpy())
    assert played.table["false_per_frame"].min() > 0
    first_hits = result.frames[result.frames["hits"] > 0].groupby(["network", "condition"])
    played = harness.replay(result, latency_ms={FAST: 0, SLOW: 0}, confirm=1)
    assert played.objects["time_s"].dropna().tolist() == first_hits["time_s"].min().tolist()


def test_busy_frames_are_dropped_and_answers_are_late(result):
    played = harness.replay(seeing(result, 0), latency_ms=THESIS)
    # The second look is at the first frame after the first answer.
    times = {FAST: 0.25 + 0.227, SLOW: 0.7 + 0.691}
    for name, row in played.table.iterrows():
        assert row["time_s"] == pytest.approx(times[name])
        assert row["distance_m"] == pytest.approx(1 - 0.5 * times[name], abs=0.002)
        assert row["in_time"] == 1
    assert played.table["sensitivity"][SLOW] < played.table["sensitivity"][FAST] < 1


@pytest.mark.parametrize(
    ("driving", "in_time"),
    [
        ({"speed": 0.6}, [0, 1]),
        ({"speed": 0.6, "confirm": 1}, [1, 1]),
        ({"stopping_m": 0.5}, [0, 1]),
        ({"speed": 0.9}, [0, 0]),
        ({"stopping_m": 2}, [np.nan, np.nan]),
        ({"stopping_m": 0.1}, [np.nan, np.nan]),
    ],
)
def test_the_share_in_time_counts_objects_that_cross_the_stopping_distance(
    result, driving, in_time
):
    played = harness.replay(seeing(result, 0), latency_ms=THESIS, **driving)
    assert played.table["in_time"].tolist() == pytest.approx(in_time, nan_ok=True)


def test_a_lasting_false_box_is_one_alarm_and_a_flash_is_none(result):
    lasting = harness.replay(seeing(result, 0, 400), latency_ms={FAST: 0})
    assert lasting.table["false_alarms_per_minute"].item() == pytest.approx(60 / (35 / 20))
    assert lasting.notes == [f"Not replayed, for want of a latency: {SLOW}."]
    flash = seeing(result, 400, chosen=result.frames["frame"] == 3)
    alarms = [
        harness.replay(flash, latency_ms={FAST: ms}, confirm=confirm).table["false_alarms"].item()
        for ms, confirm in ((0, 1), (0, 2), (227, 1))
    ]
    assert alarms == [2, 0, 0]


def test_a_network_that_floods_the_picture_is_behind_even_a_blind_one(result):
    flood = seeing(result, 0, *range(100, 1500, 200), chosen=result.frames["network"] == FAST)
    played = harness.replay(flood, latency_ms=THESIS)
    assert played.table["in_time"].to_dict() == {FAST: 1, SLOW: 0}
    assert played.table["score"].to_dict() == {FAST: 1 - 7, SLOW: 0}
    assert played.lead(FAST, SLOW).value == -6
    assert played.lead(FAST, SLOW, "in_time").value == 1
    assert played.top_speeds()["speed_m_s"].isna().all()
    assert f"{FAST} has no greatest speed" in replay_page(played).conclusions[0]


@pytest.mark.parametrize(("confidence", "in_time"), [(0.2, 1), (0.3, 1), (0.31, 0)])
def test_it_replays_at_a_chosen_threshold(result, confidence, in_time):
    faint = seeing(result, 0)
    faint = replace(faint, detections=faint.detections.assign(confidence=np.float32(0.3)))
    table = Replay(faint, THESIS, confidences={FAST: confidence}).table
    assert table["score"].to_dict() == {FAST: in_time, SLOW: 0}
    assert table["confidence"][FAST] == confidence


@pytest.mark.parametrize("braking", [0.5, 2])
def test_the_greatest_speed_leaves_room_for_two_answers_and_the_braking(result, braking):
    played = harness.replay(seeing(result, 0), latency_ms=THESIS, braking=braking)
    for row in played.top_speeds(by=[]).to_dict("records"):
        # 1 m = speed × the wait + speed² / (2 × braking)
        exact = np.roots([1 / (2 * braking), 2 * THESIS[row["network"]] / 1000, -1]).max()
        assert 0.85 * exact < row["speed_m_s"] <= exact
        assert not row["or_more"]


def test_the_fast_network_is_recommended_unless_frames_are_too_sparse_to_tell(result):
    frames = result.frames
    flickering = seeing(result, 0, chosen=(frames["network"] == SLOW) | (frames["frame"] % 2 == 0))
    asked = {"latency_ms": THESIS, "budget_ms": 1000}
    ranking = harness.rank(flickering, speed=0.6, **asked)
    assert ranking.recommended == [FAST]
    assert "100% of 2 objects in time to stop" in ranking.advice[0]
    assert "it confirms 0% of 2 objects" in ranking.advice[1]
    assert "could be chance" in ranking.advice[1]
    assert [row["in_time"] for row in json.loads(as_json(ranking))["replay"]] == [0, 1]
    assert f"Beyond it, {FAST} does best" in harness.rank(flickering, latency_ms=THESIS).advice[0]

    sparse = harness.rank(flickering, speed=0.1, **asked)
    assert sparse.recommended == [SLOW]
    assert "4 a second, too far apart" in sparse.replay.notes[0]


def test_bad_input(result, tmp_path):
    photos = scored(tmp_path / "photos", [([(0, 0, 0, 9, 9, False)], [(0, 0, 0, 9, 9, 0.9)])])
    for source, options, words in [
        (result, {}, "no latency was measured"),
        (result, {"speed": 0}, "--speed 0"),
        (result, {"stopping_m": -1}, "--stopping-m -1"),
        (result, {"braking": 0}, "--braking 0"),
        (result, {"confirm": 0}, "--confirm 0"),
        (result, {"sped": 1}, "Did you mean 'speed'"),
        (photos, {"latency_ms": {photos.networks[0]: 5}}, "whose frames have times"),
    ]:
        with pytest.raises(harness.InputError, match=words):
            harness.replay(source, **options)
