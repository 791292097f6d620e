"""Makes the inputs of `benchmarks.large`."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from harness.analysis import history
from harness.analysis.criteria import LATENCY
from harness.analysis.result_set import ResultSet
from tests.sources.datasets import writers

BOXES_A_PHOTO = 5
_LINKS_A_FILE = 10_000


def _stacked(copies):
    table = pd.concat(copies, ignore_index=True)
    return table.astype(dict.fromkeys({"episode", "episode_key"} & {*table}, "category"))


def repeated(result, copies):
    """Each copy has episodes and confidences of its own."""
    ids, rng = result.frames["frame_id"].max() + 1, np.random.default_rng(0)

    def copy(table, number):
        names = {
            name: table[name].cat.rename_categories(lambda old: f"{old}-{number}")
            for name in {"episode", "episode_key"} & {*table}
        }
        steps = {"frame_id": ids, "row": len(result.frames)}
        moved = {name: table[name] + number * steps[name] for name in steps.keys() & {*table}}
        return table.assign(**names, **moved)

    frames, truth, detections = (
        _stacked([copy(table, number) for number in range(copies)])
        for table in (result.frames, result.truth, result.detections)
    )
    detections["confidence"] *= rng.uniform(0.99, 1, len(frames)).astype("f")[detections["row"]]
    frames["alert"] *= rng.uniform(0.99, 1, len(frames))
    frames = frames.sort_values(["network", "condition", "severity", "frame_id"])
    detections["row"] = np.argsort(frames.index)[detections["row"]]
    detections = detections.sort_values("row", kind="stable", ignore_index=True)
    frames = frames.reset_index(drop=True)
    return ResultSet(result.manifest, frames, truth, detections, result.latency).scored()


def losing_detections(result, share):
    kept = np.random.default_rng(1).random(len(result.detections)) >= share
    detections = result.detections[kept].reset_index(drop=True)
    frames = result.frames.copy()
    return ResultSet(result.manifest, frames, result.truth, detections, result.latency).scored()


def labelled_frames(count):
    """As `writers` takes them. The images are tiny and alike, since only headers are read."""
    rng, image = np.random.default_rng(0), writers.image(0, 16, 16)
    corners = np.sort(rng.integers(16, size=(count, BOXES_A_PHOTO, 2, 2)), axis=2)
    return [
        (image, [(writers.CLASSES[n % 2], *box) for n, box in enumerate(boxes)])
        for boxes in corners.reshape(count, -1, 4).tolist()
    ]


def _link_images(folder, frames, first):
    """Links to a few images are far quicker to make than a file for each."""
    paths = [f"{folder}/{first + number:06}.png" for number in range(len(frames))]
    for start in range(0, len(paths), _LINKS_A_FILE):
        original = writers.write(Path(paths[start]), frames[start][0])
        for path in paths[start + 1 : start + _LINKS_A_FILE]:
            os.link(original, path)


def write_data_set(writer, top, frames):
    """Formats that keep their images apart share one folder of them, beside `top`."""

    def place_images(folder, frames, first=0):
        own = folder if folder == top else top.with_name(f"images-from-{first}")
        if not own.exists():
            _link_images(own, frames, first)
        if own != folder:
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.symlink_to(own)

    with patch.object(writers, "_images", place_images):
        return writer(top, frames)


def write_results(truth, path):
    """A COCO results file that finds every box."""
    boxes = json.loads(truth.read_text())["annotations"]
    scores = np.random.default_rng(0).random(len(boxes)).tolist()
    return writers.write(path, [box | {"score": s} for box, s in zip(boxes, scores, strict=True)])


def write_history(path, result, nights):
    """Latency wanders by 5% a night, and some accuracy figure moves about once a week."""
    history.append(path, result, "same")
    entry, rng, lines = json.loads(path.read_text()), np.random.default_rng(0), []
    figures = entry["figures"]
    for night in range(nights):
        figures[rng.integers(len(figures))]["value"] *= 1.05 if night % 7 == 0 else 1
        noise = [rng.lognormal(0, 0.05) if one["metric"] == LATENCY else 1 for one in figures]
        when = (datetime.now(UTC) - timedelta(nights - night)).isoformat(timespec="seconds")
        own = [one | {"value": one["value"] * by} for one, by in zip(figures, noise, strict=True)]
        lines.append(json.dumps(entry | {"run": when, "created": when, "figures": own}) + "\n")
    path.write_text("".join(lines))
