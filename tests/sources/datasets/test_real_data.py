"""Other people's data sets, untouched."""

import pytest

import harness
from harness.core.errors import InputError
from harness.sources.catalog import open_sources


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
