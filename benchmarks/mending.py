"""Does training with our conditions help? It trains three detectors, and needs ../shared/real."""

import sys
from pathlib import Path

import pandas as pd

import harness
from benchmarks.measuring import Targets, workplace

DATA = Path(__file__).parents[2] / "shared" / "real" / "data"
FAULTS = "low_light:3,noise:3,color_cast:3,motion_blur:3"


def night(here, targets):
    recipe = {"data": str(DATA / "streets/day"), "classes": "car,bus", "validation": 0.25}
    recipe |= {"width": 0.5, "resolution": "320x160", "steps": 3000}
    by_day, by_night = [], []
    for name, conditions in (("plain", None), ("mended", "night:1..5")):
        network = harness.train(harness.Recipe(conditions=conditions, **recipe), here / name)
        by_day.append(pd.read_csv(network / "held-out.csv")["ap50"].iloc[0])
        options = {"networks": network, "latency": False, "out": here / f"{name}-night"}
        by_night.append(harness.run(DATA / "streets/night", **options).overall["ap50"].item())
        targets.show(f"{name}: AP50 by day, and by night", f"{by_day[-1]:.3f}, {by_night[-1]:.3f}")
    closed = (by_night[1] - by_night[0]) / (by_day[0] - by_night[0])
    targets.at_least("Share of the gap closed", closed, 1 / 3, "{:.0%}")
    targets.under("Lost by day", by_day[0] - by_day[1], 0.02, "{:.3f}")


def robocup(here, targets):
    """The last fifth of the photos is held out."""
    photos = sorted((DATA / "robocup").glob("*.jpg"))
    for place, photo in enumerate(photos):
        folder = here / ("training" if place < 0.8 * len(photos) else "test")
        folder.mkdir(exist_ok=True)
        for file in (photo, photo.with_suffix(".xml")):
            (folder / file.name).symlink_to(file)
    recipe = {"width": 0.5, "resolution": "224x224", "steps": 1500, "validation": 0}
    recipe = harness.Recipe(data=str(here / "training"), conditions=FAULTS, **recipe)
    options = {"networks": harness.train(recipe, here / "robots"), "latency": False}
    result = harness.run(here / "test", conditions=["clean", FAULTS], out=here / "run", **options)
    for condition, ap50 in result.by("condition")[["condition", "ap50"]].values:
        least = 0.89 if condition == "clean" else 0.85
        targets.at_least(f"robocup, {condition}: AP50", ap50, least, "{:.3f}")


def main():
    if not DATA.is_dir():
        sys.exit(f"This needs {DATA}.")
    targets = Targets()
    with workplace() as here:
        night(here, targets)
        robocup(here, targets)
    targets.exit()


if __name__ == "__main__":
    main()
