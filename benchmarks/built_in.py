"""The built-in networks and their alerts: on `full`, and the signs on real photos."""

from argparse import ArgumentParser
from itertools import combinations
from pathlib import Path

import harness
from benchmarks.measuring import Targets, workplace

REAL = Path(__file__).parents[2] / "shared" / "real"
WIDTHS = ("1.0", "0.75", "0.5", "0.25")


def on_full(overall, targets):
    for family in ("signs", "eyebots"):
        found = [overall.loc[f"{family}-{width}", "sensitivity"] for width in WIDTHS]
        targets.show(f"{family}: sensitivity", ", ".join(f"{one:.3f}" for one in found))
        worst = max(narrow - wide for wide, narrow in combinations(found, 2))
        targets.under("  A narrower network's largest lead", worst, 0.01, "{:.3f}")
        targets.at_least("  Width 1.0's lead on 0.25", found[0] - found[-1], 0.03, "{:.3f}")
    for name, area in overall["auroc"].items():
        targets.at_least(f"{name}: AUROC", area, 0.95, "{:.3f}")


def on_photos(here, targets):
    options = {"networks": "signs-*", "partial_labels": True, "latency": False}
    result = harness.run(
        REAL / "data/eyebot_signs", conditions="all", out=here / "photos", **options
    )
    clean = result.under("clean").overall["sensitivity"]
    for name, area in result.overall["auroc"].items():
        targets.at_least(f"{name} on eyebot_signs: sensitivity", clean[name], 0.98, "{:.3f}")
        targets.at_least("  AUROC under all conditions", area, 0.9, "{:.3f}")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--full", type=Path, help="a result set of `full`, to save running it")
    options, targets = parser.parse_args(), Targets()
    with workplace() as here:
        if options.full:
            full = harness.load(options.full)
        else:
            full = harness.run("full", latency=False, out=here / "full")
        on_full(full.overall, targets)
        if REAL.is_dir():
            on_photos(here, targets)
    targets.exit()


if __name__ == "__main__":
    main()
