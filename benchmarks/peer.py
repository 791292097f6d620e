"""The stock SSD on 50 COCO photos under 19 variants: eyechart against `peer_job`.

Each side is a whole process with no cache, and eyechart is timed before and after the peer.
It needs ../shared/real.
"""

import json
import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import pandas as pd

import harness
from benchmarks.measuring import Targets, eyechart, measured, median, workplace

CONDITIONS = ("fog", "snow", "overexposure", "motion_blur", "defocus", "noise")
VARIANTS = ["clean", *(f"{name}:{severity}" for name in CONDITIONS for severity in (1, 3, 5))]


def first_photos(source, count, path):
    content = json.loads(source.read_text())
    images = content["images"][:count]
    ids = {image["id"] for image in images}
    annotations = [one for one in content["annotations"] if one["image_id"] in ids]
    path.write_text(json.dumps(content | {"images": images, "annotations": annotations}))
    return path


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--real", type=Path, default=Path(__file__).parents[2] / "shared/real")
    parser.add_argument("--python", default=sys.executable, help="has the peer's packages")
    options, targets = parser.parse_args(), Targets()
    data, network = options.real / "data/tiny_coco", options.real / "models/ssd_v1_coco_uint8"
    if not (data.is_dir() and network.is_dir()):
        sys.exit(f"This needs {data} and {network}. Name their top folder with --real.")
    images, model, labels = data / "val2017", network / "detect.tflite", network / "labelmap.txt"

    with workplace() as here:

        def one_round(photos):
            truth = first_photos(
                data / "annotations/instances_val2017.json", photos, here / "v.json"
            )
            given = ["--images", images, "--network", model, "--labels", labels]
            given += ["--conditions", ",".join(VARIANTS), "--out", here / "ours", "--overwrite"]
            job = ["benchmarks.peer_job", truth, images, model, labels, here / "peer.csv"]
            ours = partial(eyechart, "run", truth, *given, "--no-cache", "--no-latency")
            before, peer = ours(), measured(options.python, "-m", *job, *VARIANTS)
            return median([before, ours(), ours()]), peer

        one_round(1)  # compiles both sides' modules
        rounds = [one_round(options.photos) for _ in range(options.rounds)]
        result, theirs = harness.load(here / "ours"), pd.read_csv(here / "peer.csv")

    assert len(result.frames) == theirs["frames"].sum()
    ours, peer = map(median, zip(*rounds, strict=True))
    clean = result.by("condition")["ap50"][0], theirs["ap50"][0]
    targets.show("Frames", len(result.frames))
    targets.show("Clean AP50: eyechart, the peer", "{:.3f}, {:.3f}".format(*clean))
    targets.show("eyechart", ours)
    targets.show("The peer", peer)
    targets.at_least("Against the peer", peer.seconds / ours.seconds, 7, "{:.2f}×")
    targets.exit()


if __name__ == "__main__":
    main()
