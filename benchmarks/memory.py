"""How peak memory grows on ten times the frames, simulated and photographed, with two workers."""

from argparse import ArgumentParser

import harness
from benchmarks.measuring import Targets, eyechart, resized_suite, workplace
from tests.sources.datasets import writers


def photos(folder, count):
    boxes = [("stop", 10 * n, 20, 10 * n + 40, 60) for n in range(5)]
    return writers.coco(folder, [(writers.image(seed), boxes) for seed in range(count)])


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1, help="of each scenario, at first")
    parser.add_argument("--photos", type=int, default=1000, help="at first")
    parser.add_argument("--network", default="signs-0.25")
    options, targets = parser.parse_args(), Targets()
    with workplace() as here:
        sources = {
            "Simulated": lambda times: resized_suite(
                "quick", here / "suite.yaml", episodes=times * options.episodes
            ),
            "Photos": lambda times: photos(here / f"photos-{times}", times * options.photos),
        }
        given = ["--network", options.network, "--workers", 2, "--no-latency", "--no-cache"]
        for kind, source in sources.items():
            costs = []
            for times in (1, 10):
                costs += [
                    eyechart("run", source(times), *given, "--out", here / "out", "--overwrite")
                ]
                targets.show(f"{kind}, {len(harness.load(here / 'out').frames):,} rows", costs[-1])
            targets.under("  Growth", costs[1].megabytes / costs[0].megabytes - 1, 0.25, "{:.1%}")
    targets.exit()


if __name__ == "__main__":
    main()
