"""Model-made labels against real ones: `python -m benchmarks reference [FOLDER]`.

Four detectors run under every condition on a sample of each data set: with the real
labels, with a reference network's, and with their own. FOLDER keeps the result sets.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import harness
from benchmarks.detectors import REAL, load
from benchmarks.measuring import Targets, workplace
from harness.runner.samples import sampled
from harness.sources.catalog import open_all
from harness.sources.labelled_clip import LabelledClip

DETECTORS = ("SSD MobileNet-v1, uint8", "YOLO26n, int8 weights", "NanoDet-m, ONNX", "DEIMv2-Atto")
REFERENCE = "YOLOv8n, int8"
# The classes and the number of photos. The streets have few objects in each.
DATA = {"streets/day": ("car,bus", 400), "dawn": ("car,person", 150), "coco128_val_yolo": ("", 128)}
TARGETS = {"network": (0.95, 0.05), "self": (0.92, 0.06)}


def without_labels(source):
    def bare(clip):
        if not hasattr(clip, "photos"):
            return replace(clip, clip=bare(clip.clip))
        photos = [one._replace(photo=one.photo._replace(truth=())) for one in clip.photos]
        return replace(clip, photos=photos, labelled=False)

    return replace(source, clips=list(map(bare, source.clips)), classes=(), labelled=False)


def relabelled(bare, source):
    """The real labels on the unlabelled clips, so that the three runs share their detections."""
    truths = ([frame.info.truth for frame in clip.frames()] for clip in source.clips)
    return replace(source, clips=list(map(LabelledClip, bare.clips, truths)))


def share_kept(result):
    table = result.by("condition", "severity")
    clean = table[table["condition"] == "clean"].set_index("network")["sensitivity"]
    table = table[table["condition"] != "clean"]
    return (table["sensitivity"] / table["network"].map(clean)).to_numpy()


def main(kept=None):
    targets, networks = Targets(), list(map(load, DETECTORS))
    with workplace() as folder:
        for name, (classes, photos) in DATA.items():
            source = sampled(open_all([REAL / "data" / name])[0], photos, 0)
            bare = without_labels(source)
            runs = {
                "real": (relabelled(bare, source), None),
                "network": (bare, load(REFERENCE)),
                "self": (bare, "self"),
            }
            options = {"networks": networks, "conditions": "all", "classes": classes}
            shares = {}
            for labels, (frames, reference) in runs.items():
                out = Path(kept or folder, name, labels)
                result = harness.run(frames, reference=reference, latency=False, out=out, **options)
                shares[labels] = share_kept(result)
            for labels, (least, most) in TARGETS.items():
                agreement = spearmanr(shares[labels], shares["real"])[0]
                gap = np.abs(shares[labels] - shares["real"]).mean()
                targets.at_least(f"{name}, {labels}: Spearman", agreement, least, "{:.3f}")
                targets.under(f"{name}, {labels}: mean gap", gap, most, "{:.3f}")
    targets.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
