"""Thresholds and suggested frames on street photos: `python -m benchmarks choosing`.

A threshold is chosen on a random half of the groups, and its false detections are counted on the
other half. Then the labels are taken away, and the suggested frames are checked against them.
"""

import numpy as np

import harness
from benchmarks.detectors import REAL, load
from benchmarks.measuring import Targets, workplace
from benchmarks.reference import DETECTORS, REFERENCE, relabelled, without_labels
from harness.sources.catalog import open_all

BUDGETS, SPLITS = (0.05, 0.1, 0.25), 20
MOST_FAILING = 0.4  # beyond it, twice as many failures may be more than there are frames


def spent(result, network, budget):
    """For each split, the other half's false detections as a share of the budget."""
    own = result.select([network])
    group = own.frames["group"].to_numpy()
    for seed in range(SPLITS):
        chosen = np.random.default_rng(seed).permutation(group.max() + 1)[group] % 2 == 0
        first, second = (own.with_rows(np.flatnonzero(half)) for half in (chosen, ~chosen))
        confidence = harness.rank(first, max_false_per_frame=budget).table["confidence"].iloc[0]
        yield second.evaluations[network].at(confidence).false_detections.mean() / budget


def main():
    targets, networks = Targets(), list(map(load, DETECTORS))
    (source,) = open_all([REAL / "data" / "streets" / "day"])
    bare = without_labels(source)
    with workplace() as folder:
        options = {"conditions": "clean", "classes": "car,bus", "latency": False, "results": folder}
        real = harness.run(relabelled(bare, source), networks=networks, **options)
        for network in networks:
            for budget in BUDGETS:
                shares = np.array(list(spent(real, network.name, budget)))
                title = f"{network.name:.16}, {budget:g} a frame"
                targets.under(f"{title}: spent", shares.mean(), 1.2, "{:.2f}")
                targets.show(f"{title}: off by", f"{abs(shares - 1).mean():.2f}, either way")
            failed = real.evaluations[network.name].failure
            for name, reference in (("a reference", load(REFERENCE)), ("self", "self")):
                result = harness.run(bare, networks=[network], reference=reference, **options)
                found = failed[harness.suggest(result)["frame_id"]].mean()
                title = f"{network.name:.16}, {name}: {found:.0%} for {failed.mean():.0%}"
                least = 2 if failed.mean() < MOST_FAILING else 1
                targets.at_least(title, found / failed.mean(), least, "{:.2f} times")
    targets.exit()


if __name__ == "__main__":
    main()
