"""`close-ups` against real EyeBot photos: `python -m benchmarks.realism`.

Needs `../shared/real`. Exits 1 under a rank correlation of 0.90, or over a mean gap of 0.08.
"""

import sys
import tempfile
from pathlib import Path

import harness
from harness.reports.realism import realism_page
from harness.reports.terminal import print_page
from tests.conftest import REAL


def main():
    how = {"networks": "signs-*", "conditions": "all:1..5", "use_alerts": False, "latency": False}
    with tempfile.TemporaryDirectory() as folder:
        photos = REAL / "data" / "eyebot_signs"
        real = harness.run(photos, partial_labels=True, out=Path(folder, "real"), **how)
        found = harness.realism(harness.run("close-ups", out=Path(folder, "ours"), **how), real)
    print_page(realism_page(found))
    return int(not (found.overall["spearman"] >= 0.9 and found.overall["absolute_gap"] <= 0.08))


if __name__ == "__main__":
    sys.exit(main())
