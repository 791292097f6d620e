"""What `train` learns from and holds out. None of this needs torch."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.metrics.independence import held_out_frames
from harness.networks.trained_frames import frame_key
from harness.runner.pipeline import Pipeline
from harness.runner.samples import whole_clip
from harness.training.data import TrainingData
from harness.training.stream import CropStream

TINY = harness.Recipe("eyebots", width=0.25, steps=8, frames=8, resolution="160x120")


def frames_of(sources):
    return [frame for source in sources for clip in source.clips for frame in clip.frames()]


def test_several_widths_are_one_command():
    recipe = harness.Recipe("eyebots", [1, 0.5, 0.5], conditions=["fog:3", "night"])
    assert recipe.command == (
        "eyechart train eyebots --width 1.0,0.5 --steps 5000 --frames 6000 --seed 0 "
        "--conditions fog:3,night"
    )
    assert harness.Recipe(width=[0.5]) == harness.Recipe(width=0.5)
    with pytest.raises(harness.InputError, match=r"--width 1\.0,3\.0"):
        harness.Recipe(width=(1, 3))


def test_conditions_degrade_about_half_of_the_crops():
    def dark_share(recipe):
        stream = CropStream(recipe, TrainingData.of(recipe, Pipeline()))
        return np.mean(stream[0].images.mean(axis=(1, 2, 3)) < 45)

    assert dark_share(TINY) < 0.1
    assert 0.2 < dark_share(replace(TINY, conditions="low_light:5")) < 0.75


def test_classes_choose_what_is_learnt():
    data = TrainingData.of(replace(TINY, classes="Eyebot Blue"), Pipeline())
    assert data.class_index.classes == ("eyebot_blue",)
    with pytest.raises(harness.InputError, match="--classes: unknown class 'car'"):
        TrainingData.of(replace(TINY, classes="car"), Pipeline())


def test_a_scenario_is_learnt_from_other_episodes_than_its_own(scenario):
    data = TrainingData.of(
        harness.Recipe(data=str(scenario), frames=16, validation=0.5), Pipeline()
    )
    # Nothing is rendered here, since OpenGL and torch crash when they share a process.
    training, held_out = (
        [whole_clip(clip).episode.key for source in sources for clip in source.clips]
        for sources in (data.sources, data.held_out)
    )
    assert len(training) >= 4
    assert held_out
    assert not set(training) & set(held_out)


def test_photos_are_either_learnt_from_or_held_out(tmp_path):
    (tmp_path / "many.yaml").write_text("scenarios: [approach]\nepisodes: 12\nframes: 1")
    photos = harness.export(tmp_path / "many.yaml", conditions="clean", out=tmp_path / "photos")
    data = TrainingData.of(harness.Recipe(data=str(photos), validation=0.25), Pipeline())
    training, held_out = (
        {frame_key(frame.info) for frame in frames_of(one)} for one in (data.sources, data.held_out)
    )
    assert training == data.frame_keys
    assert len(training) > len(held_out) > 0
    assert len(training | held_out) == len(training) + len(held_out) == 12


@given(
    st.lists(st.integers(1, 5), min_size=1, max_size=200), st.floats(0.01, 0.9), st.integers(0, 9)
)
def test_holding_out_parts_no_group_and_leaves_both_sides_something(sizes, share, seed):
    frames = pd.DataFrame({"scenario": "one", "group": np.repeat(range(len(sizes)), sizes)})
    held = pd.Series(held_out_frames(frames, share, seed)).groupby(frames["group"]).mean()
    assert set(held) == ({0, 1} if len(sizes) > 1 else {0})
    assert held.mean() == pytest.approx(share, abs=0.1 + 1 / len(sizes))
