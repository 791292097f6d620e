"""Scenes of cut-outs against real photos: `python -m benchmarks.own_objects [cars|people] [OUT]`.

Needs `../shared/real`. Exits 1 under a rank correlation of 0.90, or if the cars' mean gap is over
0.10; cars in threes are only reported. OUT keeps the scenarios and the result sets.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

import harness
from benchmarks.detectors import REAL, load

DETECTORS = (
    "SSD MobileNet-v1, uint8",
    "YOLO26n, int8 weights",
    "NanoDet-m, ONNX",
    "DEIMv2-Atto",
    "YOLO11n, quantized ONNX",
    "YOLOX-Nano",
)
# KITTI counts no car under 25 pixels high, which is one at about 45 m.
BINS_M = (0, 15, 25, 35, 45)
CAR = {"kind": "car", "at": ["8000..45000", "-4000..4000"]}
CARS = {
    "world": "outdoor",
    "seed": 2,
    "frames": 1,
    "assets": {"car": {"photos": str(REAL / "data/streets/day"), "height": "1400..1700"}},
    "camera": {"start": [0, 0, 0], "resolution": "1242x375", "fov": 29.1, "height": 1650},
}
# As in the photos: about two people a frame, of whom a quarter are under half the picture's height.
PEOPLE = {
    "world": "outdoor",
    "episodes": 74,
    "frames": 1,
    "assets": {"person": {"photos": str(REAL / "data/pennfudan"), "height": "1550..1850"}},
    "objects": [
        {"kind": "person", "at": ["2400..4000", "-900..900"]},
        {"kind": ["person", "person", "nothing"], "at": ["2400..4000", "-900..900"]},
        {"kind": ["person", "nothing"], "at": ["4000..11000", "-1800..1800"]},
    ],
    "camera": {"start": [0, 0, 0], "resolution": "470x420", "fov": 45, "height": 1300, "pitch": -6},
}


def run(source, folder, name, detectors=DETECTORS, **options):
    if isinstance(source, dict):
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(source))
        source = folder / f"{name}.yaml"
    networks = [load(one) for one in detectors]
    return harness.run(
        source,
        networks=networks,
        latency=False,
        out=folder / name,
        overwrite=True,
        workers=1,
        **options,
    )


def cars_found(result):
    """A row for each network and each car that nothing hides."""
    tables = []
    for name, evaluation in result.evaluations.items():
        cars = result.truth.iloc[evaluation.truth_rows]
        cars = cars.assign(network=name, found=evaluation.found_objects)
        tables.append(cars[(cars["occlusion"] == 0) | (cars["visible_share"] > 0.99)])
    table = pd.concat(tables)
    return table.assign(bin=pd.cut(table["distance_m"], BINS_M))


def agreement(name, simulated, real):
    cells = pd.concat(
        [one.groupby(["network", "bin"])["found"].mean() for one in (simulated, real)],
        axis=1,
        keys=["simulated", "real"],
    )
    gaps = cells["simulated"] - cells["real"]
    spearman = cells["simulated"].corr(cells["real"], "spearman")
    print(
        f"{name}: {len(real) // real['network'].nunique()} real cars, Spearman {spearman:.3f}, "
        f"mean gap {gaps.abs().mean():.3f}, simulated − real {gaps.mean():+.3f}"
    )
    return cells, spearman >= 0.9 and gaps.abs().mean() <= 0.1


def cars(folder):
    """Alone on the road, and in threes, as is usual in the photos."""
    real = cars_found(run(REAL / "data/kitti_tiny", folder, "kitti", classes="car"))
    halves = [real[real["frame_id"] % 2 == remainder] for remainder in (0, 1)]
    agreement("Even photos against odd ones", *halves)
    verdicts = {}
    for count in (1, 3):
        scenario = CARS | {"episodes": 300 // count, "objects": [CAR | {"count": count}]}
        simulated = cars_found(run(scenario, folder, f"cars-{count}", classes="car"))
        agreement(f"{count} a frame, odd photos", simulated, halves[1])
        cells, holds = agreement(f"{count} a frame, all photos", simulated, real)
        print(cells.unstack("bin").round(2).to_string(), flush=True)
        verdicts[count] = holds
    return verdicts[1]


def people(folder):
    how = {"conditions": "all:3,all:5", "detectors": DETECTORS[:4], "classes": "person"}
    real = run(REAL / "data/pennfudan", folder, "pennfudan", **how)
    found = harness.realism(run(PEOPLE, folder, "people", **how), real)
    print(found.by_severity.round(3), found.by_condition.round(3), found.overall, sep="\n")
    return found.overall["spearman"] >= 0.9


def main(only=None, out=None):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(out or scratch)
        folder.mkdir(exist_ok=True)
        checks = [one for one in (cars, people) if only in (None, one.__name__)]
        return int(not all([check(folder) for check in checks]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
