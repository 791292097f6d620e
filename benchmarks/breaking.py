"""Breaking points against a sweep in steps of 0.1: `python -m benchmarks.breaking [NETWORK...]`.

Sweeping `quick` takes minutes, so a condition is dropped once every network has failed under it.
Exits 1 if an answer is more than 0.25 from the sweep's, or if the search ran more than a fifth of a
whole sweep's frames.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np

import harness
from harness.conditions.catalog import CONDITIONS

NETWORKS = ("signs-0.25", "eyebots-0.25")
SEVERITIES = np.arange(10, 51) / 10
TOLERANCE, SHARE = 0.25, 1 / 5


def sweep(folder, **how):
    """The first failing severity by network and condition, where there is one."""
    firsts = {}
    for number, band in enumerate(np.array_split(SEVERITIES, 8)):
        holding = [c for c in CONDITIONS if any((n, c) not in firsts for n in how["networks"])]
        conditions = ["clean", *(f"{name}:{level}" for name in holding for level in band)]
        out = Path(folder, str(number))
        cells = harness.run("quick", conditions=conditions, latency=False, out=out, **how).by(
            "condition", "severity"
        )
        clean = cells[cells["condition"] == "clean"].set_index("network")["sensitivity"]
        failing = cells[cells["sensitivity"] < 0.9 * clean[cells["network"]].to_numpy()]
        for row in failing.sort_values("severity").itertuples():
            firsts.setdefault((row.network, row.condition), row.severity)
    return firsts


def main(*networks):
    how = {"networks": networks or NETWORKS, "use_alerts": False, "workers": 1}
    with tempfile.TemporaryDirectory() as folder:
        limits = harness.limits("quick", only="breaking", out=Path(folder, "limits"), **how)
        frames = sum(one.frames for one in harness.load(limits.path).manifest.scenarios)
        firsts = sweep(folder, **how)
    points, errors = limits.breaking_points, []
    for point in points:
        first = firsts.get((point.network, point.condition))
        status = "never" if first is None else "already broken" if first == 1 else "breaks"
        error = abs(point.severity - first) if status == point.status == "breaks" else 0
        errors.append(error if status == point.status else math.inf)
        found = f"{point.severity:.2f}" if point.severity else point.status
        print(f"{point.network:14}{point.condition:14}{found:16}sweep: {first or status}")
    clean = frames * len(how["networks"])
    whole = clean + frames * len(SEVERITIES) * len(points)
    share = (clean + sum(point.frames for point in points)) / whole
    close = sum(error <= TOLERANCE for error in errors)
    print(f"{close} of {len(errors)} within {TOLERANCE}; the worst is {max(errors):.2f} off")
    print(f"{share:.1%} of a sweep's {whole:,} frames")
    return int(close < len(errors) or share > SHARE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
