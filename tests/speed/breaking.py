"""Breaking points against a sweep in steps of 0.1: `python -m tests.speed.breaking [NETWORK...]`.

The sweep runs `quick` in 575 variants, which takes minutes. Exits 1 if an answer is more than 0.25
from the sweep's, or if the search ran more than a fifth of its frames.
"""

import sys
import tempfile
from pathlib import Path

import harness

NETWORKS = ("signs-0.25", "signs-0.5", "eyebots-0.25")
SWEEP = ["clean", *(f"all:{tenth / 10}" for tenth in range(10, 51))]
TOLERANCE, SHARE = 0.25, 1 / 5


def swept(cells, network, condition):
    own = cells[cells["network"] == network]
    clean = own.loc[own["condition"] == "clean", "sensitivity"].item()
    failing = own.loc[(own["condition"] == condition) & (own["sensitivity"] < 0.9 * clean)]
    first = failing["severity"].min()
    return "never" if failing.empty else "already broken" if first == 1 else "breaks", first


def main(*networks):
    how = {"networks": networks or NETWORKS, "use_alerts": False, "workers": 1}
    with tempfile.TemporaryDirectory() as folder:
        limits = harness.limits("quick", only="breaking", out=Path(folder, "limits"), **how)
        sweep = harness.run(
            "quick", conditions=SWEEP, latency=False, out=Path(folder, "sweep"), **how
        )
    cells, points, errors = sweep.by("condition", "severity"), limits.breaking_points, []
    for point in points:
        status, first = swept(cells, point.network, point.condition)
        error = abs(point.severity - first) if status == point.status == "breaks" else 0
        errors.append(error if status == point.status else float("inf"))
        found = f"{point.severity:.2f}" if point.severity else point.status
        wanted = first if status == "breaks" else status
        print(f"{point.network:14}{point.condition:14}{found:16}sweep: {wanted}")
    clean = (sweep.frames["condition"] == "clean").sum()
    share = (sum(point.frames for point in points) + clean) / len(sweep.frames)
    close = sum(error <= TOLERANCE for error in errors)
    print(f"{close} of {len(errors)} within {TOLERANCE}; the worst is {max(errors):.2f} off")
    print(f"{share:.1%} of the sweep's {len(sweep.frames):,} frames")
    return int(close < len(errors) or share > SHARE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
