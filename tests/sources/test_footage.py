"""Videos and other real sequences: their times, their damage and their conditions."""

from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.conditions.variants import parse_conditions
from harness.core.digests import file_digest
from harness.core.images import encode_image
from harness.sources.datasets.recognise import read_data_set
from harness.sources.h264 import stated_frame_rate
from tests.sources.bag_files import raw, write_bag
from tests.sources.datasets import writers
from tests.sources.datasets.writers import frames_of, image, write_video

IMAGES = [image(n) for n in range(14)]


def effect(condition, frame):
    """On a plain picture, so that only the condition shows."""
    plain = replace(frame, image=np.full_like(frame.image, 90))
    return parse_conditions([condition])[0].apply(plain, 0)


def bag(top, frames):
    write_bag(top / "a", "mcap", [("/a", n / 10, n, raw(one)) for n, (one, _) in enumerate(frames)])


@pytest.mark.parametrize("writer", [*writers.SEQUENCE_WRITERS, bag])
def test_dirt_stays_in_place_and_rain_moves(tmp_path, writer):
    writer(tmp_path, [(one, [("stop", 4, 8, 24, 20)]) for one in IMAGES])
    first, *_, last = frames_of(tmp_path)
    assert np.array_equal(effect("lens_dirt:3", first), effect("lens_dirt:3", last))
    assert not np.array_equal(effect("rain:3", first), effect("rain:3", last))
    # It is the same rain a while later, and not a new one.
    earlier = replace(last, info=last.info._replace(frame=0, time_s=first.info.time_s))
    assert np.array_equal(effect("rain:3", first), effect("rain:3", earlier))


def test_each_still_has_its_own_dirt(tmp_path):
    writers.voc(tmp_path, [(one, []) for one in IMAGES[:2]])
    assert not np.array_equal(*(effect("lens_dirt:3", one) for one in frames_of(tmp_path)))


def test_a_recording_of_footage_degrades_as_the_footage_does(tmp_path):
    video = write_video(tmp_path / "a.mkv", IMAGES)
    live = frames_of(video)[-1]
    replayed = frames_of(harness.record(video, out=tmp_path / "a.eyerec", workers=1))[-1]
    assert np.array_equal(effect("rain:3", live), effect("rain:3", replayed))
    # Release 0.2.0 degraded footage as stills under this key, and must not pair with today's.
    assert live.info.episode_key != file_digest(video)


@pytest.mark.parametrize(
    ("parameter_set", "fps"),
    [
        ("6764000bacd942847e5840000003004000000f03c50a6580", 30),
        ("6742c00ad902847e5c0440000003004000000783c48992", 15),
        ("67640015acd94288fdffe000e00062000007d20001d4c03e28532c", 30000 / 1001),
        ("67f4000c919b28588f1f3ffe01e801e620000003002000000c41e28532c0", 49),
        ("6742c0148c682845e5c04078442350", None),
        ("6764000bacd9", None),
    ],
)
def test_the_frame_rate_in_an_h264_header(parameter_set, fps):
    assert stated_frame_rate(b"\0\0\0\1" + bytes.fromhex(parameter_set)) == pytest.approx(fps)


def test_a_stream_without_a_frame_rate_says_what_is_assumed(tmp_path):
    path = tmp_path / "a.mjpeg"
    path.write_bytes(b"".join(encode_image(one, ".jpg") for one in IMAGES))
    data = read_data_set(path)
    assert data.photos[3].time_s == pytest.approx(0.1)
    assert "30 frames a second are assumed" in data.notes[0]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_damage_in_the_middle_of_a_video_is_told(tmp_path, suffix):
    video = write_video(tmp_path / f"a{suffix}", [image(n) for n in range(40)])
    assert read_data_set(video).notes == ()
    content = bytearray(video.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    video.write_bytes(content)
    assert "damaged" in read_data_set(video).notes[0]
