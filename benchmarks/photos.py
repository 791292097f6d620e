"""Jobs on photos: one stock detector against bare inference, and memory on large inputs.

The first needs ../shared/real.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

import cv2
import numpy as np

import harness
from benchmarks.limit import limit_seconds
from benchmarks.measuring import Targets, eyechart, workplace
from tests.coco_files import write_coco

REAL = Path(__file__).parents[2] / "shared" / "real"
VARIANTS = "clean,fog:3,low_light:3,motion_blur:3,rain:3,glare:3"


def stock_detector(here, targets):
    model, labels = REAL / "models/yolo26n_320", REAL / "models/yolov8n_coco_int8/labels.txt"
    data = REAL / "data/streets/day"
    if not data.is_dir():
        sys.exit(f"This needs {data}.")
    frames = harness.inspect(data)["frames"] * len(VARIANTS.split(","))
    before = limit_seconds([model], frames, 0.02, labels)
    words = ["-n", model, "--labels", labels, "--classes", "car,bus", "--conditions", VARIANTS]
    cost = eyechart("run", data, *words, "--no-latency", "--out", here / "streets")
    after = limit_seconds([model], frames, 0.02, labels)
    targets.show(f"yolo26n_320 on {frames:,} frames, cold", cost)
    targets.show("  The limit, before and after", f"{before:.1f} s, {after:.1f} s")
    targets.at_least("  Share of the limit", (before + after) / 2 / cost.seconds, 0.8, "{:.1%}")


def large_photos(here, targets):
    (here / "large").mkdir()
    for number in range(12):
        small = np.random.default_rng(number).integers(0, 256, (48, 64, 3), np.uint8)
        cv2.imwrite(str(here / f"large/{number}.jpg"), cv2.resize(small, (8660, 5774)))
    words = ["-n", "signs-0.25", "--conditions", "clean,fog:3", "--out", here / "large-out"]
    cost = eyechart("run", here / "large", *words)
    targets.show("Twelve 50-megapixel photos", cost)
    targets.under("  The largest process", cost.largest_megabytes, 1000, "{:,.0f} MB")


def crowded_images(here, targets):
    rng, frames = np.random.default_rng(0), []
    for corners in rng.uniform(0, 2000, (40, 2000, 2)).tolist():
        truth = [(0, x, y, 30, 30, False) for x, y in corners]
        frames.append((truth, [(0, x + 2, y, 30, 30, rng.random()) for x, y in corners]))
    cost = eyechart("score", *write_coco(here / "crowded", frames), "--out", here / "crowded-out")
    targets.show("Scoring 40 images of 2,000 boxes", cost)
    targets.under("  Peak memory", cost.megabytes, 600, "{:,.0f} MB")


def main():
    parts = {part.__name__: part for part in (stock_detector, large_photos, crowded_images)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    targets = Targets()
    with workplace() as here:
        for name in parser.parse_args().only or parts:
            parts[name](here, targets)
    targets.exit()


if __name__ == "__main__":
    main()
