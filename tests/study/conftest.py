import json

import cv2
import numpy as np
import pytest

from harness.sources.catalog import open_all

PHOTOS = 250


def _data_set(folder, frames, spoil, seed):
    """Shifted copies of a few rendered frames, half of them spoilt. Rendering all would be slow."""
    rng, images, annotations = np.random.default_rng(seed), [], []
    folder.mkdir()
    for number in range(PHOTOS):
        frame, shift = frames[number % len(frames)], int(rng.integers(-30, 10))
        image = np.roll(frame.image, shift, axis=1).astype(float)
        image = (spoil(image, rng) if rng.random() < 0.5 else image).clip(0, 255).astype(np.uint8)
        image[:8, :8] = rng.integers(256, size=3)  # no two are the same photo
        cv2.imwrite(str(folder / f"{number}.jpg"), image[..., ::-1])
        images.append({"id": number, "file_name": f"{number}.jpg", "width": 320, "height": 240})
        (box,) = frame.info.truth
        bbox = [box.x1 + shift, box.y1, box.x2 - box.x1, box.y2 - box.y1]
        annotations.append(
            {"id": number, "image_id": number, "category_id": box.label, "bbox": bbox}
        )
    names = sorted({one["category_id"] for one in annotations})
    content = {
        "images": images,
        "annotations": [
            one | {"category_id": names.index(one["category_id"])} for one in annotations
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
    }
    (folder / f"{folder.name}.json").write_text(json.dumps(content))
    return folder


@pytest.fixture(scope="session")
def domains(tmp_path_factory, scenario):
    frames = [frame for clip in open_all([scenario])[0].clips for frame in clip.frames()]
    home = tmp_path_factory.mktemp("domains")
    return (
        _data_set(home / "foggy", frames, lambda image, _: 170 + image / 25, 0),
        _data_set(
            home / "noisy", frames, lambda image, rng: image + rng.normal(0, 150, (240, 320, 1)), 1
        ),
    )
