"""Small files that were once misread, each made after a bug report about another tool."""

from pathlib import Path

import pytest

from harness.sources.datasets.recognise import read_data_set
from tests.sources.datasets.writers import frames_of

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("source", "box"),
    [
        ("cvat-rotated-box/coco", (70, 20, 90, 100)),
        ("cvat-rotated-box/voc", (70, 20, 90, 100)),
        ("resized-image-silent/doubled", (40, 20, 120, 80)),
        ("resized-image-silent/halved", (20, 10, 60, 40)),
        ("exif-upside-down/photos", (100, 80, 140, 110)),
        ("yolo-confidence-and-id/set", (20, 10, 60, 40)),
        ("edge-impulse-labels-silent/set", (20, 10, 60, 40)),
    ],
)
def test_the_box_is_where_it_was_drawn(source, box):
    assert [one[:5] for one in frames_of(CASES / source)[0].info.truth] == [("stop", *box)]


def test_a_raw_stream_has_times():
    source = CASES / "raw-h264-times" / "videos"
    assert frames_of(source)[11].info.time_s == pytest.approx(11 / 30)
    assert read_data_set(source).notes == ()


def test_whole_videos_are_not_called_cut_short():
    source = CASES / "video-false-cut-short" / "videos"
    assert len(frames_of(source)) == 18
    for video in source.iterdir():
        assert read_data_set(video).notes == ()
