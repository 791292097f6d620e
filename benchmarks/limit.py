"""`full` against the same number of bare `invoke` calls on all cores; its cache and its memory.

Each run is a whole `eyechart run --no-latency`. The limit is timed on a share of the calls just
before the run and again just after it, and their mean is scaled.
"""

import os
import shutil
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

from ai_edge_litert.interpreter import Interpreter

import harness
from benchmarks.measuring import Targets, eyechart, resized_suite, workplace
from harness.core.workers import all_cores
from harness.inference.card import ALERT_FILE
from harness.networks.catalog import builtin_networks, load_networks
from harness.runner.job import Job
from harness.runner.plan import make_plan
from harness.sources.catalog import open_sources

SMALLEST = "signs-0.25"
RECORDING = Path(__file__).parents[1] / "results" / "quick.eyerec"


def invoking(names, labels, calls):
    """Seconds for `calls` of each network, on one thread, with its input set once."""
    seconds, image = 0, next(open_sources(RECORDING)[0].clips[0].frames()).image
    for network in load_networks(names, labels):
        prepared = network.open().detector.prepare(image)[None]
        interpreter = Interpreter(model_content=network.model, num_threads=1)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], prepared)
        interpreter.invoke()
        start = perf_counter()
        for _ in range(calls):
            interpreter.invoke()
        seconds += perf_counter() - start
    return seconds


def limit_seconds(names, frames, share, labels=None):
    cores = all_cores()
    calls = max(1, round(frames * share / cores))
    with ProcessPoolExecutor(cores, initializer=quiet) as pool:
        return frames / sum(
            calls / one for one in pool.map(partial(invoking, names, labels), [calls] * cores)
        )


def quiet():
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def changed_copy(name, parent):
    """The same work under another fingerprint, alert and all."""
    folder = shutil.copytree(builtin_networks()[name], parent / name)
    (before,) = load_networks([folder])
    (folder / before.card.model).write_bytes(before.model + bytes(4))
    (after,) = load_networks([folder])
    replace(before.alert, network=after.fingerprint).write(folder / ALERT_FILE)
    return folder


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, help="of each scenario, in place of the suite's")
    parser.add_argument("--frames", type=int, help="of each episode, likewise")
    parser.add_argument("--network", action="append", help="in place of the suite's eight")
    parser.add_argument("--share", type=float, default=0.02, help="of the calls, for each timing")
    parser.add_argument("--keep", metavar="DIR", help="leave the result set here, with latency")
    options, targets = parser.parse_args(), Targets()
    if options.keep and Path(options.keep).exists():
        parser.error(f"--keep {options.keep}: already there. Give a new folder.")

    with workplace() as here:
        sizes = {"episodes": options.episodes, "frames": options.frames}
        suite = (
            resized_suite("full", here / "full.yaml", **sizes) if any(sizes.values()) else "full"
        )
        plan = make_plan(Job([suite], options.network or ()))
        names = [network.name for network in plan.networks]
        units = plan.units(all_cores())
        frames = sum(len(unit.clip) * len(unit.variants) for unit in units)

        def run(source, networks, *more, out=here / "out"):
            prepared = [word for network in networks for word in ("--network", network)]
            return eyechart("run", source, *prepared, *more, "--out", out, "--overwrite")

        def against_the_limit(networks, *more):
            before = limit_seconds(networks, frames, options.share)
            cost = run(suite, networks, "--no-latency", *more)
            after = limit_seconds(networks, frames, options.share)
            assert harness.load(here / "out").frames["alert"].count() == frames * len(networks)
            targets.show(f"{len(networks)} × {frames:,} frames, cold", cost)
            targets.show("  The limit, before and after", f"{before:.1f} s, {after:.1f} s")
            return cost, (before + after) / 2 / cost.seconds

        cold, share = against_the_limit(names)
        targets.at_least("  Share of the limit", share, 0.8, "{:.1%}")
        targets.under(f"  Peak memory, {all_cores()} workers", cold.megabytes, 2000, "{:,.0f} MB")
        if options.keep:
            run(suite, names, out=options.keep)

        warm = run(suite, names, "--no-latency")
        targets.show("Nothing changed", warm)
        targets.under("  Share of the cold run", warm.seconds / cold.seconds, 0.1, "{:.1%}")

        alone, share = against_the_limit([SMALLEST], "--no-cache")
        targets.at_least(f"  Share of the limit, {SMALLEST} alone", share, 0.5, "{:.1%}")
        others = [name for name in names if name != SMALLEST]
        changed = run(suite, [*others, changed_copy(SMALLEST, here)], "--no-latency")
        targets.show(f"{SMALLEST} changed", changed)
        targets.show("  Against that network alone", f"{changed.seconds / alone.seconds:.2f}×")

        sizes["frames"] = max(1, len(units[0].clip) // 10)
        fewer = resized_suite("full", here / "fewer.yaml", **sizes)
        small = run(fewer, names, "--no-latency", "--no-cache")
        times = frames * len(names) / len(harness.load(here / "out").frames)
        targets.show("Fewer frames, cold", small)
        growth = cold.megabytes / small.megabytes - 1
        targets.under(f"  Memory growth on {times:g} times the frames", growth, 0.25, "{:.1%}")
    targets.exit()


if __name__ == "__main__":
    main()
