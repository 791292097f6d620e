"""ROS bags."""

import cv2
import numpy as np
import pandas as pd
import pytest

import harness
from harness.core.errors import InputError
from harness.core.images import encode_image
from harness.sources.catalog import open_all, open_sources, stored_name
from harness.sources.datasets.recognise import read_data_set
from tests.sources.bag_files import FORMS, compressed, raw, write_bag
from tests.sources.datasets.writers import frames_of, image

each_form = pytest.mark.parametrize("form", FORMS)


def two_cameras(path, form):
    """Pairs of images are recorded at one instant, and the back camera sets no time of its own."""
    messages = []
    for n in range(14):
        messages += [
            ("/front", n / 20, 1 + n // 2 / 10, raw(image(n))),
            ("/back", None, 1 + n / 5, compressed(encode_image(image(20 + n), ".png"), "png")),
            ("/depth", n / 20, 1 + n / 20, raw(np.ones((4, 4), np.uint16), "16UC1")),
        ]
    return write_bag(path, form, sorted(messages, key=lambda message: message[2]))


@each_form
def test_every_camera_is_a_sequence_with_its_times(tmp_path, form):
    bag = two_cameras(tmp_path / "drive", form)
    frames = frames_of(bag)
    assert [one.info.episode for one in frames] == ["/back"] * 14 + ["/front"] * 14
    assert np.array_equal(
        [one.image for one in frames], [*map(image, [*range(20, 34), *range(14)])]
    )
    assert [frames[n].info.time_s for n in (0, 3, 14, 17)] == pytest.approx([0, 0.6, 0, 0.15])
    assert "14 images of /depth are left out" in read_data_set(bag).notes[0]
    assert len(frames_of(tmp_path)) == 28


@each_form
def test_one_topic_can_be_named(tmp_path, form):
    bag = two_cameras(tmp_path / "drive", form)
    front, back = open_all([stored_name(f"{bag}:/front"), f"{bag}:back"])
    assert (front.name, back.name, front.files[0]) == ("drive:/front", "drive:/back", bag)
    for clip, index in ((1, 1), (0, 5), (0, 6), (0, 6)):
        assert np.array_equal(
            next(front.clips[clip].frames([index])).image, image(12 * clip + index)
        )
    assert harness.inspect(f"{bag}:/front")["frames"] == 14
    with pytest.raises(InputError, match="Did you mean '/front'"):
        open_sources(f"{bag}:/fronts")
    with pytest.raises(InputError, match="hold depth"):
        open_sources(f"{bag}:/depth")


def test_the_usual_encodings(tmp_path):
    colour = (200, 120, 40)
    rgb = np.full((8, 12, 3), colour, np.uint8)
    bgr, alpha = rgb[..., ::-1].copy(), rgb[..., :1]
    y, u, v = 132, 81, 169  # that colour in BT.601
    images = [
        raw(rgb, padding=4),
        raw(bgr, "bgr8"),
        raw(bgr, "8UC3"),
        raw(np.dstack([rgb, alpha]), "rgba8"),
        raw(np.dstack([bgr, alpha]), "bgra8"),
        raw(rgb.astype("<u2") * 256, "rgb16"),
        raw((bgr.astype("<u2") * 256).astype(">u2"), "bgr16", is_bigendian=1),
        raw(np.tile(np.uint8([u, y, v, y]), (8, 6)), "yuv422", (12, 8)),
        raw(np.tile(np.uint8([y, u, y, v]), (8, 6)), "yuv422_yuy2", (12, 8)),
        raw(np.uint8([[y] * 12] * 8 + [[u, v] * 6] * 4), "nv12", (12, 8)),
        raw(np.uint8([[y] * 12] * 8 + [[v, u] * 6] * 4), "nv21", (12, 8)),
        compressed(encode_image(rgb, ".jpg"), "jpeg"),
        compressed(encode_image(rgb, ".jpg"), "rgb8; jpeg compressed bgr8"),
        compressed(encode_image(bgr, ".png"), "rgb8; png compressed rgb8"),
    ]
    for pattern in ("rggb", "bggr", "gbrg", "grbg"):
        cell = np.uint8([colour["rgb".index(letter)] for letter in pattern]).reshape(2, 2)
        mosaic, encoding = np.tile(cell, (4, 6)), f"bayer_{pattern}8"
        packed = cv2.imencode(".png", mosaic)[1].tobytes()
        images += [raw(mosaic, encoding), compressed(packed, f"{encoding}; png compressed ")]
    grey = [raw(rgb[..., 0].copy(), "mono8"), raw(rgb[..., 0].astype("<u2") * 256, "mono16")]
    messages = [(f"/{n:02}", 0, n, one) for n, one in enumerate(images + grey)]
    read = np.array([one.image for one in frames_of(write_bag(tmp_path / "a", "mcap", messages))])
    errors = np.abs(read[: len(images)].astype(int) - rgb).max(axis=(1, 2, 3))
    assert (errors <= 3).all(), errors
    assert (read[len(images) :] == 200).all()


def test_images_that_cannot_be_used_are_named(tmp_path):
    messages = [
        ("/a", 0, 0, raw(image(0), size=(99, 48))),
        ("/b", 0, 0, compressed(b"\0\0\1", "h264")),
    ]
    bag = write_bag(tmp_path / "a", "bag", messages)
    assert "encoded as 'h264'" in read_data_set(bag).notes[0]
    with pytest.raises(InputError, match=r"image 0 of /a: .* do not fit"):
        frames_of(bag)


@each_form
def test_a_bag_that_is_cut_short_is_refused(tmp_path, form):
    bag = two_cameras(tmp_path / "drive", form)
    storage = bag if form == "bag" else next(bag.glob("drive.*"))
    storage.write_bytes(storage.read_bytes()[: storage.stat().st_size // 2])
    with pytest.raises(InputError, match=r"not a readable ROS bag .* reindex"):
        open_sources(bag)


def test_a_real_bag_gives_the_same_detections_in_every_form(real, tmp_path):
    model = real / "models" / "ssd_v1_coco_uint8"
    names = ("aruco_images.bag", "aruco_mcap", "aruco_sqlite3/aruco_sqlite3.db3")
    result = harness.run(
        *(real / "data" / "rosbags" / name for name in names),
        networks=next(model.glob("*.tflite")),
        labels=min(model.glob("*.txt")),
        conditions="clean,rain:3",
        latency=False,
        workers=1,
        out=tmp_path / "out",
    )
    columns = ["condition", "label", "x1", "y1", "x2", "y2", "confidence"]
    by_form = result.detections.groupby("scenario", observed=True)
    first, *others = (own[columns].reset_index(drop=True) for _, own in by_form)
    assert (len(others), first["condition"].nunique()) == (2, 2)
    for other in others:
        pd.testing.assert_frame_equal(first, other)
