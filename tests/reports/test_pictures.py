"""Which frames get a picture, and what is drawn on one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analysis.examples import example_places
from harness.core.drawing import COLORS, Mark, annotated
from harness.store import baseline
from harness.store.pictures import pictures_in
from tests.degrading import losing_objects


@pytest.fixture(scope="module")
def quick():
    return harness.load(Path(__file__).parents[2] / "results" / "baseline")


def test_each_network_and_condition_gets_three_of_its_failures(quick):
    places = example_places(quick)
    assert len(places) == len(set(places)) < 400
    for evaluation in quick.evaluations.values():
        failed = evaluation.frames.reset_index(drop=True).query("failure")
        for columns, least in ((["condition"], 3), (["condition", "severity"], 1)):
            groups = failed.assign(chosen=failed.index.isin(places)).groupby(columns, observed=True)
            assert (groups["chosen"].sum() >= groups.size().clip(upper=least)).all()


def test_a_small_regression_gets_its_changed_frames(quick):
    before = quick.select(quick.networks[:1])
    after = losing_objects(before, 0.003)
    (lost,) = (changed := harness.compare(before, after).lost_places).values()
    assert (after.frames["frame_score"] < before.frames["frame_score"]).iloc[lost].all()
    assert np.isin(lost, example_places(after, changed)).sum() >= 8


def test_pictures_are_plain_and_a_baseline_keeps_only_the_first(scenario, tmp_path, monkeypatch):
    result = harness.run(
        scenario,
        networks="signs-0.25",
        conditions="defocus:5",
        latency=False,
        out=tmp_path / "run",
    )
    named = result.frames[["picture", "clean_picture"]].dropna()
    files = pictures_in(result.path)
    assert {result.path / name for name in named.to_numpy().ravel()} == set(files)
    sharpness = named.map(lambda name: (result.path / name).stat().st_size)
    assert (sharpness["clean_picture"] > sharpness["picture"]).all()

    room = sum(file.stat().st_size for file in files[:4])
    monkeypatch.setattr(baseline, "_MOST_PICTURE_BYTES", room)
    harness.promote(result.path, results=tmp_path)
    kept = harness.load(tmp_path / "baseline")
    assert [file.name for file in pictures_in(kept.path)] == [file.name for file in files[:4]]
    assert kept.frames["picture"].count() == kept.frames["clean_picture"].count() == 2
    pd.testing.assert_frame_equal(kept.summary, result.summary)


def test_labels_hide_neither_objects_nor_each_other():
    boxes = [(100 + 30 * n, 100, 120 + 30 * n, 120) for n in range(3)]
    marks = [Mark("missed", box, "zone_30_end") for box in boxes]
    white = np.full((240, 320, 3), 255, np.uint8)
    drawn = annotated(white, marks, "")
    assert all((drawn[y1:y2, x1:x2] == 255).all() for x1, y1, x2, y2 in boxes)
    # A label darkens what is under it, so two would make black.
    assert drawn[..., 0].min() == 255 // 3
    assert (drawn == COLORS["missed"]).all(axis=2).any()
