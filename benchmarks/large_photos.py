"""Each condition's peak memory on a 50-megapixel photo, beyond the photo itself. Linux only."""

import re
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import Targets
from harness.conditions.catalog import CONDITIONS, WORST
from harness.conditions.variants import Variant
from harness.core.frames import Frame, FrameInfo, Truth

WIDTH, HEIGHT = 8660, 5774


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1.024e-3


def main():
    cv2.setNumThreads(1)
    small = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    # A box as large as the photo is the occluder's worst case.
    info = FrameInfo("large", "0", 0, "key", (Truth("car", 0, 0, WIDTH, HEIGHT),))
    frame, targets = Frame(info, cv2.resize(small, (WIDTH, HEIGHT))), Targets()
    before = _megabytes("VmRSS")  # once, so that what an earlier condition keeps counts too
    for name, condition in CONDITIONS.items():
        Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
        Variant(condition, WORST).apply(frame, 0)
        targets.under(name, _megabytes("VmHWM") - before, 600, "{:.0f} MB")
    targets.exit()


if __name__ == "__main__":
    main()
