"""What must hold in all formats alike."""

import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.core.errors import InputError
from harness.networks.catalog import load_networks
from harness.sources.catalog import open_all
from harness.sources.datasets.recognise import read_data_set
from tests.sources.datasets import writers
from tests.sources.datasets.writers import CLASSES, WRITERS, bdd_2018, frames_of, image, mot_video

FRAMES = [
    (image(0), [("stop", 3, 4, 20.5, 30.25), ("parking", 30, 10, 60, 40)]),
    (image(1), []),
    (image(2), [("parking", 0, 0, 64, 48)]),
    (image(3), []),
]
each_format = pytest.mark.parametrize("writer", WRITERS)


def assert_reads_back(path, frames):
    read = frames_of(path)
    assert [[box[:5] for box in frame.info.truth] for frame in read] == [
        boxes for _, boxes in frames
    ]
    assert all(
        np.array_equal(one.image, pixels) for one, (pixels, _) in zip(read, frames, strict=True)
    )


_boxes = st.builds(
    lambda name, x, y, across, down: (name, x / 4, y / 4, (x + across) / 4, (y + down) / 4),
    st.sampled_from(CLASSES),
    *(st.integers(4, 90) for _ in range(4)),
)


@each_format
@settings(max_examples=6)
@given(first=_boxes, rest=st.lists(st.lists(_boxes, max_size=3), max_size=13))
def test_any_frames_come_back_in_order(tmp_path_factory, writer, first, rest):
    top = tmp_path_factory.mktemp("Données du robot")
    frames = [(image(n), boxes) for n, boxes in enumerate([[first], *rest])]
    writer(top, frames)
    assert_reads_back(top, frames)


@each_format
def test_windows_text_and_desktop_litter_change_nothing(tmp_path, writer):
    writer(tmp_path, FRAMES)
    for path in [one for one in tmp_path.rglob("*") if one.is_file()]:
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\xff")
        if path.suffix == ".png":
            path.rename(path.with_suffix(".PNG"))
        elif path.suffix != ".mkv":
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert_reads_back(tmp_path, FRAMES)


@pytest.mark.parametrize("writer", [one for one in WRITERS if one is not mot_video])
def test_a_missing_or_unreadable_image_is_named(tmp_path, writer):
    writer(tmp_path, FRAMES)
    third = sorted(tmp_path.rglob("*.png"))[2]
    third.write_bytes(third.read_bytes()[:200])
    with pytest.raises(InputError, match=f"{third.name}: not a readable image"):
        frames_of(tmp_path)
    third.unlink()
    with pytest.raises(InputError, match=f"1 of its 4 images are missing: .*{third.stem}"):
        frames_of(tmp_path)


@each_format
def test_damaged_labels_are_read_or_refused_but_never_crash(tmp_path, writer):
    path = writer(tmp_path, FRAMES)
    text, rng = path.read_text(), np.random.default_rng(0)
    for _ in range(40):
        start = rng.integers(len(text))
        scrap = rng.choice(["", "-", "nan", "1e999", "null", "[]", ",", " ", "\n", "é", "9" * 12])
        path.write_text(text[:start] + scrap + text[start + rng.integers(4) :], "utf-8")
        with contextlib.suppress(InputError):
            assert all(
                np.isfinite(box[1:5]).all() for one in frames_of(tmp_path) for box in one.info.truth
            )


def test_one_set_of_frames_gives_one_summary_in_every_format(tmp_path, scenario):
    frames = []
    for number, frame in enumerate(frames_of(scenario)[:6]):
        boxes = [
            (CLASSES[number % 2], *(round(n, 1) for n in box[1:5])) for box in frame.info.truth
        ]
        frames.append((frame.image, boxes))
    # Named as the network sees them, so that there are hits to compare.
    detector = load_networks(["signs-0.25"])[0].open().detector
    renames = {
        detector.classes[label]: "stop"
        for pixels, _ in frames
        for label in detector.detect(pixels).labels[:1]
    }
    for writer in WRITERS:
        writer(tmp_path / writer.__name__, frames)
    summaries = {
        writer: harness.run(
            tmp_path / writer.__name__,
            networks="signs-0.25",
            map=renames,
            conditions="clean,lens_dirt:4,rain:3,noise:4"
            + ",occluder:3" * (writer not in writers.SEQUENCE_WRITERS),
            latency=False,
            workers=1,
            out=tmp_path / "out" / writer.__name__,
        ).summary.drop(columns="scenario")
        for writer in WRITERS
    }
    assert summaries[writers.coco]["hits"].iloc[0] > 0
    assert summaries[writers.coco]["ap"].nunique() > 2
    # Stills are degraded one by one, and footage as a whole.
    for writer, summary in summaries.items():
        alike = mot_video if writer in writers.SEQUENCE_WRITERS else writers.coco
        pd.testing.assert_frame_equal(summary, summaries[alike])
        pd.testing.assert_frame_equal(summary[:1], summaries[writers.coco][:1])


def test_weather_and_time_of_day_become_slices(tmp_path):
    bdd_2018(tmp_path / "bdd", FRAMES)
    harness.run(
        tmp_path / "bdd", networks="signs-0.25", latency=False, workers=1, out=tmp_path / "out"
    )
    slices = harness.load(tmp_path / "out").by("weather", "time_of_day")
    assert slices[["weather", "time_of_day", "objects"]].to_numpy().tolist() == [
        ["clear", "night", 3],
        ["rainy", "night", 0],
    ]


def test_a_job_on_photos_imports_neither_pydantic_nor_the_simulator(tmp_path):
    writers.yolo(tmp_path, FRAMES)
    script = (
        "import sys, harness.sources.datasets.photo_clips, harness.conditions.variants\n"
        "assert 'yaml' not in sys.modules  # all that a worker needs\n"
        "from harness.sources.catalog import open_all\n"
        "list(open_all(sys.argv[1:])[0].clips[0].frames())\n"
        "assert not {'pydantic', 'sim_bridge.scene'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_an_error_names_the_option_that_gave_the_images(tmp_path):
    labels = writers.coco(tmp_path, FRAMES)
    for images in (tmp_path / "gone", tmp_path / "annotations"):
        with pytest.raises(InputError, match="--images-b "):
            open_all([labels], images, "--images-b")


@each_format
def test_every_file_is_used_or_counted(tmp_path, writer):
    writer(tmp_path, FRAMES)
    before = read_data_set(tmp_path).notes
    assert all("info.labels" in note for note in before)
    writers.write(tmp_path / "more" / "notes.odt", "")
    writers.write(tmp_path / "more" / "a.jpg", image(0))
    media, others = read_data_set(tmp_path).notes
    assert "1 image or video is left out" in media
    assert "more/a.jpg" in media
    assert "more/notes.odt" in others


@each_format
def test_a_box_outside_its_image_is_counted_and_left_out(tmp_path, writer):
    writer(tmp_path, [*FRAMES[:3], (image(3), [("stop", 66, 10, 80, 20)])])
    assert_reads_back(tmp_path, FRAMES)
    assert "1 of its 4 boxes lie wholly outside" in " ".join(read_data_set(tmp_path).notes)
    writer(tmp_path, [(pixels, [("stop", 66, 10, 80, 20)]) for pixels, _ in FRAMES])
    with pytest.raises(InputError, match="4 of its 4 boxes lie wholly outside"):
        read_data_set(tmp_path)


@pytest.mark.parametrize("writer", [one for one in WRITERS if one is not writers.yolo])
def test_fractions_in_a_pixel_format_are_refused(tmp_path, writer):
    writer(tmp_path, [(image(0), [("stop", 0.1, 0.2, 0.5, 1)])])
    with pytest.raises(InputError, match="run from 0 to 1"):
        read_data_set(tmp_path)


@each_format
def test_accents_are_the_same_however_they_are_stored(tmp_path, writer, monkeypatch):
    monkeypatch.setattr(writers, "CLASSES", ("arre\u0302t",))
    writer(tmp_path, [(image(0), [("arre\u0302t", 3, 4, 20, 30)])])
    assert read_data_set(tmp_path).classes == ("arr\xeat",)
