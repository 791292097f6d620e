"""Boxes on images that were turned or resized after they were labelled."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from harness.core.errors import InputError
from harness.sources.datasets.recognise import read_data_set
from tests.sources.datasets.writers import frames_of, image, voc_text, write

BOX = ("stop", 4, 8, 24, 20)


def tagged(path, orientation, size=(64, 48), box=BOX):
    """Stored as 64×48, and white inside BOX."""
    stored, tags = np.zeros((48, 64, 3), np.uint8), Image.Exif()
    stored[8:20, 4:24], tags[ExifTags.Base.Orientation] = 255, orientation
    Image.fromarray(stored).save(path, exif=tags, quality=95)
    write(path.with_suffix(".xml"), voc_text([box], path.name, size))


def white_box(frame):
    rows, columns = np.nonzero(frame.image[..., 0] > 128)
    return "stop", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_follow_an_exif_tag_whichever_way_up_they_were_drawn(tmp_path, orientation, suffix):
    paths = {tmp_path / f"a{suffix}": orientation, tmp_path / "b.jpg": 6}
    for path, tag in paths.items():
        tagged(path, tag)
    frames = frames_of(tmp_path)
    assert [one.info.truth[0][:5] for one in frames] == [*map(white_box, frames)]
    for (path, tag), frame in zip(paths.items(), frames, strict=True):
        tagged(path, tag, frame.image.shape[1::-1], white_box(frame))
    assert [one.info.truth[0][:5] for one in frames_of(tmp_path)] == [*map(white_box, frames)]
    assert read_data_set(tmp_path).notes == ()


def test_a_half_turn_that_nothing_settles_is_named(tmp_path):
    tagged(tmp_path / "a.jpg", 3)
    assert "a.jpg: turned by an EXIF tag" in read_data_set(tmp_path).notes[0]
    tagged(tmp_path / "b.jpg", 6)
    tagged(tmp_path / "c.jpg", 6, (48, 64))
    with pytest.raises(InputError, match=r"a\.jpg: turned by an EXIF tag"):
        read_data_set(tmp_path)


def labelled(folder, size, *boxes):
    write(folder / "a.png", image(0))
    return write(folder / "a.xml", voc_text(boxes, "a.png", size))


@pytest.mark.parametrize("size", [(0, 0), ("", ""), (65, 47), (48, 64), (16, 12), (20, 90)])
def test_a_size_that_is_plainly_wrong_is_passed_over(tmp_path, size):
    assert frames_of(labelled(tmp_path, size, BOX))[0].info.truth[0][:5] == BOX


@pytest.mark.parametrize("factor", [0.5, 2, 10])
def test_boxes_follow_an_image_that_was_scaled(tmp_path, factor):
    box = ("stop", *(factor * edge for edge in BOX[1:]))
    path = labelled(tmp_path, (64 * factor, 48 * factor), box)
    assert frames_of(path)[0].info.truth[0][:5] == BOX
    assert "is 64×48, but the labels state" in read_data_set(path).notes[0]


@pytest.mark.parametrize(("size", "boxes"), [((100, 100), [BOX]), ((640, 480), [BOX] * 10)])
def test_a_size_that_leaves_the_boxes_in_doubt_is_refused(tmp_path, size, boxes):
    with pytest.raises(InputError, match=f"is 64×48, but the labels state {size[0]}×{size[1]}"):
        read_data_set(labelled(tmp_path, size, *boxes))
