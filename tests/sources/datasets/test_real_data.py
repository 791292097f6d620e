"""Other people's data sets, untouched."""

import pandas as pd
import pytest

import harness
from harness.core.errors import InputError
from harness.sources.catalog import open_sources
from harness.sources.datasets.recognise import read_data_set


@pytest.mark.parametrize(
    ("folder", "format", "frames"),
    [
        ("eyebot_signs", "imglab XML", 310),
        ("kitti_tiny", "KITTI object", 75),
        ("kitti_tracking", "KITTI tracking", 8),
        ("bdd100k_vis4d", "BDD100K JSON", 13),
        ("tiny_coco", "COCO JSON", 100),
        ("coco128_val_yolo", "YOLO", 128),
        ("coco128_val_yolo/images/val2017", "YOLO", 128),
        ("deeppicar_voc", "Pascal VOC", 48),
        ("deeppicar_voc/images/test", "Pascal VOC", 5),
    ],
)
def test_every_frame_is_found(real, folder, format, frames):
    facts = harness.inspect(real / "data" / folder)
    assert (facts["format"], facts["frames"], facts["missing_images"]) == (format, frames, [])
    assert sum(map(len, open_sources(real / "data" / folder)[0].clips)) == frames


@pytest.mark.parametrize("folder", ["bdd100k_2018", "coco_eval_reference"])
def test_labels_without_their_images_are_refused(real, folder):
    with pytest.raises(InputError, match=r"images are missing: \w+\.jpg"):
        open_sources(real / "data" / folder)


def test_kitti_tiny_by_its_devkit(real):
    photos = read_data_set(real / "data" / "kitti_tiny").photos
    truth = [box for photo in photos for box in photo.truth if box.label in ("Car", "Pedestrian")]
    assert (len(truth), sum(box.ignore for box in truth)) == (245, 53)


def test_kitti_distance_and_occlusion_are_stored(real, tmp_path):
    options = {"networks": "signs-0.25", "map": {"Car": "stop"}, "latency": False, "workers": 1}
    harness.run(real / "data" / "kitti_tracking", out=tmp_path / "out", **options)
    cars = pd.read_parquet(tmp_path / "out" / "truth.parquet").query("label == 'Car'")
    assert cars["distance_m"].between(2, 100).all()
    assert cars["occlusion"].value_counts().to_dict() == {0: 18, 1: 27, 2: 11}
