"""Alerts for stock detectors, fitted on daylight and tested on other daylight, night and weather.

The alert was designed without the daylight that is held out here, and without the later half of
the night photos and of each kind of weather. It needs ../shared/real.
"""

import re
import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from benchmarks.measuring import Targets, workplace
from harness.fitting.judging import FreeNumber, auroc
from harness.metrics.alerts import points

REAL = Path(__file__).parents[2] / "shared" / "real"
COCO_LABELS = "yolov8n_coco_int8/labels.txt"
DETECTORS = {
    "yolo26n": ("yolo26n_320", COCO_LABELS, 0.3),
    "ssd": ("ssd_v1_coco_uint8/detect.tflite", "ssd_v1_coco_uint8/labelmap.txt", 0.4),
    "yolo11n": ("yolo11n/yolo11n_int8.onnx", COCO_LABELS, 0.25),
}
CONDITIONS = "clean,fog:3,low_light:3,motion_blur:3,rain:3,glare:3"
STRETCHES = 40
LEAST_AUROC = {"day": 0.88, "night": 0.87, "dawn": 0.78}


def in_number_order(name):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]


def split_daylight(here):
    """Every fourth stretch is held out."""
    day = REAL / "data/streets/day"
    photos = sorted(day.glob("*.jpeg"), key=in_number_order)
    for folder in (here / "fitting", here / "day"):
        folder.mkdir()
        (folder / "classes.txt").symlink_to(day / "classes.txt")
    for place, photo in enumerate(photos):
        folder = here / ("day" if place * STRETCHES // len(photos) % 4 == 1 else "fitting")
        for file in (photo, photo.with_suffix(".txt")):
            (folder / file.name).symlink_to(file)


def later_halves(frames):
    kinds = frames["file"].astype(str).str[:3]
    return (kinds.groupby(kinds).cumcount() >= kinds.map(kinds.value_counts()) // 2).to_numpy()


def free_numbers(result, evaluation):
    found, rows = result.detections, evaluation.frames.index
    found = found[evaluation.class_numbers(found["label"]) >= 0]
    every, accepted = (
        own.groupby("row")["confidence"]
        for own in (found, found[found["confidence"] >= np.float32(evaluation.confidence)])
    )
    numbers = accepted.mean(), every.max(), accepted.size(), every.mean()
    return [one.reindex(rows, fill_value=0).to_numpy(float) for one in numbers]


def figures(result, chosen=slice(None)):
    (evaluation,) = result.evaluations.values()
    failure, output = evaluation.failure[chosen], evaluation.alert[chosen]
    numbers = {str(n): one[chosen] for n, one in enumerate(free_numbers(result, evaluation))}
    with_objects = np.where((evaluation.hits + evaluation.missed)[chosen] > 0, failure, np.nan)
    without, warned, oracle = (
        points(failure, warning).mean() for warning in (0, evaluation.warning[chosen], failure)
    )
    return {
        "auroc": auroc(failure, output),
        "free": FreeNumber.best(numbers, failure).auroc,
        "with objects": auroc(with_objects, output),
        "free with objects": FreeNumber.best(numbers, with_objects).auroc,
        "points": without,
        "with alert": warned,
        "gap closed": (warned - without) / (oracle - without),
    }


def measure(name, here, reference, targets):
    model, labels, confidence = DETECTORS[name]
    options = {"networks": REAL / "models" / model, "labels": REAL / "models" / labels}
    options |= {"classes": "car,bus", "confidence": confidence, "latency": False}
    fitting, labelling = here / "fitting", {}
    if reference:
        labelling = {"reference": reference}
        fitting = here / "unlabelled"
        fitting.mkdir(exist_ok=True)
        for photo in (here / "fitting").glob("*.jpeg"):
            if not (fitting / photo.name).exists():
                (fitting / photo.name).symlink_to(photo.resolve())
    fitted = harness.fit_alert(
        fitting, conditions=CONDITIONS, out=here / name, **options, **labelling
    ).iloc[0]
    printed = "{auroc:.3f} ({auroc_low:.3f} to {auroc_high:.3f}), {features}".format(**fitted)
    targets.show(f"{name}: printed AUROC", printed)
    rows = {}
    sources = {
        "day": here / "day",
        "night": REAL / "data/streets/night",
        "dawn": REAL / "data/dawn",
    }
    for place, source in sources.items():
        conditions, out = CONDITIONS if place == "day" else "clean", here / name / place
        result = harness.run(
            source, conditions=conditions, alerts=fitted["file"], out=out, **options
        )
        rows[name, place] = figures(result)
        if place != "day":
            rows[name, f"{place}, set aside"] = figures(result, later_halves(result.frames))
    error = abs(fitted["auroc"] - rows[name, "day"]["auroc"])
    targets.under("  Its distance from that on other daylight", error, 0.05, "{:.3f}")
    return rows


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("detectors", nargs="*", default=[*DETECTORS], help=", ".join(DETECTORS))
    parser.add_argument("--reference", help="fit without labels, with this network or `self`")
    options, targets = parser.parse_args(), Targets()
    if not REAL.is_dir():
        sys.exit(f"This needs {REAL}.")
    rows = {}
    with workplace() as here:
        split_daylight(here)
        for name in options.detectors:
            rows |= measure(name, here, options.reference, targets)
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string())
    for place, least in LEAST_AUROC.items() if {"yolo26n", "ssd"} <= {*options.detectors} else ():
        mean = table.loc[[("yolo26n", place), ("ssd", place)], "auroc"].mean()
        targets.at_least(f"{place}: mean AUROC of yolo26n and ssd", mean, least, "{:.3f}")
    targets.exit()


if __name__ == "__main__":
    main()
