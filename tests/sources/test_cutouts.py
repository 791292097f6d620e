import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from harness.core.errors import InputError
from harness.sources.cutouts import choosing, cut_outs
from harness.sources.datasets.outlines import coco_outline

WIDTH, HEIGHT = 200, 160
# An L, which shows a mirrored or transposed outline. It is as grey as its background.
ELL = np.array([(40, 30), (70, 30), (70, 100), (130, 100), (130, 130), (40, 130)])
MASK = cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.uint8), [ELL], 1)[:130, :130]
MASK = np.pad(MASK, ((0, HEIGHT - 130), (0, WIDTH - 130)))
POINTS = ";".join(f"{x},{y}" for x, y in ELL)


def runs(flat):
    edges = np.flatnonzero(np.diff([0, *flat, 2]))
    return np.diff([0, *edges]).tolist()


def coco(segmentation=None, boxes=((40, 30, 90, 100),)):
    annotations = [
        {"id": n, "image_id": 1, "category_id": 1, "bbox": box, "segmentation": segmentation}
        for n, box in enumerate(boxes)
    ]
    content = {
        "images": [{"id": 1, "file_name": "a.png", "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 1, "name": "Thing"}],
        "annotations": annotations,
    }
    return {"labels.json": json.dumps(content)}


def cvat(shape):
    return {"annotations.xml": f'<annotations><image name="a.png">{shape}</image></annotations>'}


COMPRESSED = coco_mask.encode(np.asfortranarray(MASK))["counts"].decode()
SHAPE = {"label": "Thing", "shape_type": "polygon", "points": ELL.tolist()}
FORMATS = {
    "COCO polygon": coco([ELL.ravel().tolist()]),
    "COCO runs": coco({"size": [HEIGHT, WIDTH], "counts": runs(MASK.T.ravel())}),
    "COCO compressed": coco({"size": [HEIGHT, WIDTH], "counts": COMPRESSED}),
    "YOLO": {
        "classes.txt": "Thing",
        "a.txt": "0 " + " ".join(map(str, (ELL / (WIDTH, HEIGHT)).ravel())),
    },
    "labelme": {"a.json": json.dumps({"imagePath": "a.png", "shapes": [SHAPE]})},
    "CVAT polygon": cvat(f'<polygon label="Thing" points="{POINTS}"/>'),
    "CVAT mask": cvat(
        '<mask label="Thing" left="40" top="30" width="90" height="100" '
        f'rle="{str(runs(MASK[30:130, 40:130].ravel()))[1:-1]}"/>'
    ),
}


def data_set(folder, files, image=None):
    grey = np.random.default_rng(0).integers(100, 140, (HEIGHT, WIDTH, 3), np.uint8)
    Image.fromarray(grey if image is None else image).save(folder / "a.png")
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_outlined_pixels(tmp_path, format):
    ((picture, photo),) = cut_outs(data_set(tmp_path, FORMATS[format]), "thing")
    assert photo.startswith("a")
    np.testing.assert_array_equal(
        picture[..., :3], np.array(Image.open(tmp_path / "a.png"))[30:130, 40:130]
    )
    assert ((picture[..., 3] > 127) == MASK[30:130, 40:130]).mean() > 0.98


def test_an_outline_turns_with_a_photo_that_was_labelled_on_its_side(tmp_path):
    data_set(tmp_path, FORMATS["COCO polygon"])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.dstack([MASK * 255] * 3)).save(tmp_path / "a.png", exif=exif)
    ((picture, _),) = cut_outs(tmp_path, "thing")
    assert picture.shape == (90, 100, 4)
    assert (picture[..., 0] == picture[..., 3]).mean() > 0.98


@pytest.mark.parametrize("seed", range(5))
def test_compressed_runs_decode_as_pycocotools_encodes_them(seed):
    mask = (np.random.default_rng(seed).random((30, 50)) < 0.1 + 0.2 * seed).astype(np.uint8)
    mask[[0, -1], [0, -1]] = 1
    encoded = coco_mask.encode(np.asfortranarray(mask))
    outline = coco_outline(encoded | {"counts": encoded["counts"].decode()})
    np.testing.assert_array_equal(outline.mask((50, 30)), 255 * mask)


def test_a_car_is_cut_from_its_box_with_its_wheels_and_only_once(tmp_path, monkeypatch):
    image = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    image[:80] = 25  # trees, as dark as the tyres
    for x in (70, 130):
        cv2.circle(image, (x, 108), 12, (25, 25, 25), cv2.FILLED)
    image[50:104, 45:155] = 200, 30, 30
    noisy = image + np.random.default_rng(0).integers(12, size=image.shape, dtype=np.uint8)
    folder = data_set(tmp_path, coco(boxes=[(42, 47, 116, 76)]), noisy)
    ((picture, _),) = cut_outs(folder, "thing")
    assert picture.shape[:2] == pytest.approx((71, 110), abs=3)
    assert picture[62, [25, 85], 3].tolist() == [255, 255]
    assert picture[-1, [0, -1], 3].tolist() == [0, 0]
    monkeypatch.setattr(choosing, "_cut", None)
    np.testing.assert_array_equal(cut_outs(folder, "thing")[0].picture, picture)


@pytest.mark.parametrize(
    ("files", "label", "words"),
    [
        (coco(boxes=[(0, 30, 90, 100)]), "thing", "none of its 1 'thing' boxes"),
        (coco(boxes=[(40, 30, 20, 20)]), "thing", "under 32 pixels"),
        (coco(boxes=[(40, 30, 90, 100), (90, 80, 60, 80)]), "thing", "partly hidden"),
        (coco(), "Thimg", "Did you mean 'Thing'"),
        ({}, "thing", "no labelled objects"),
        (coco([[1, 2, 3]]), "thing", "a.png: the outline of a 'Thing' cannot be read"),
        (coco([[1, "x", 3, None]]), "thing", "cannot be read"),
        (coco({"size": [10**6, 10**6], "counts": [0, 10**12]}), "thing", "cannot be read"),
        (coco({"size": None, "counts": "o" * 99}), "thing", "cannot be read"),
    ],
)
def test_what_cannot_be_cut_out_is_named(tmp_path, files, label, words):
    with pytest.raises(InputError, match=words):
        cut_outs(data_set(tmp_path, files), label)
