"""Small COCO files, and pycocotools as the oracle for them."""

import contextlib
import io
import json

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import harness


def write_coco(folder, frames, classes=("cat", "dog", "owl")):
    """Each frame is (truth, found): lists of (class, x, y, w, h, crowd) and (class, x, y, w, h,
    score).
    """
    truth = [(n, box) for n, (boxes, _) in enumerate(frames, 1) for box in boxes]
    content = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.png"} for n in range(1, len(frames) + 1)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes, 1)],
        "annotations": [
            {
                "id": n,
                "image_id": image,
                "category_id": box[0] + 1,
                "bbox": list(box[1:5]),
                "area": box[3] * box[4],
                "iscrowd": int(box[5]),
            }
            for n, (image, box) in enumerate(truth, 1)
        ],
    }
    results = [
        {"image_id": n, "category_id": box[0] + 1, "bbox": list(box[1:5]), "score": box[5]}
        for n, (_, found) in enumerate(frames, 1)
        for box in found
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "truth.json").write_text(json.dumps(content))
    (folder / "found.json").write_text(json.dumps(results))
    return folder / "truth.json", folder / "found.json"


def scored(folder, frames, classes=("cat", "dog", "owl"), **options):
    return harness.score(
        *write_coco(folder, frames, classes), out=folder / "result", overwrite=True, **options
    )


def oracle(truth, found, image=None):
    """AP and AP50, over all images or one."""
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO(str(truth))
        evaluation = COCOeval(coco, coco.loadRes(str(found)), "bbox")
        if image:
            evaluation.params.imgIds = [image]
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [float("nan") if value < 0 else value for value in evaluation.stats[:2]]
