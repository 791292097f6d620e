"""What else users wait for, on large inputs. Commands are timed as whole processes."""

import math
import shutil
import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from time import process_time

import cv2

import harness
from benchmarks import large_inputs
from benchmarks.measuring import Targets, eyechart, measured, median, resized_suite, workplace
from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import parse_conditions
from harness.core.images import decode_image, encode_image
from harness.sources.catalog import open_sources
from tests.sources.datasets import writers

RESULTS = Path(__file__).parents[1] / "results"
HD = (1920, 1080)


def start(here, scale, targets):
    bare = median(measured(sys.executable, "-c", "") for _ in range(9))
    cost = median(eyechart("--help") for _ in range(9))
    targets.under("--help", cost.seconds, 0.3, "{:.2f} s")
    targets.show("  Against starting Python", f"{cost.seconds / bare.seconds:.1f}×")


def rows(here, scale, targets):
    small, a, b = RESULTS / "baseline", here / "a", here / "b"
    baseline = harness.load(small)
    result = large_inputs.repeated(baseline, math.ceil(scale * 1e6 / len(baseline.frames)))
    result.write(a)
    large_inputs.losing_detections(result, 0.03).write(b)
    targets.show(
        "Rows of frames, of detections", f"{len(result.frames):,}, {len(result.detections):,}"
    )
    again = ["--confidence", 0.5, "--out", here / "again", "--overwrite"]
    commands = {
        "score --confidence": (10, lambda a, b: ["score", a, *again]),
        "compare A": (15, lambda a, b: ["compare", a]),
        "compare A B": (15, lambda a, b: ["compare", a, b]),
        "report": (30, lambda a, b: ["report", a, "--out", here / "report.html"]),
    }
    for name, (target, words) in commands.items():
        few, many = (eyechart(*words(*pair), statuses=(0, 1)) for pair in ((small, small), (a, b)))
        targets.under(name, many.seconds, target, "{:.1f} s")
        targets.show(
            f"  Against {len(baseline.frames):,} rows", f"{many.seconds / few.seconds:.1f}×"
        )
    targets.under("  Its page", (here / "report.html").stat().st_size / 1e6, 30, "{:.1f} MB")


def readers(here, scale, targets):
    frames = large_inputs.labelled_frames(round(scale * 100_000))
    targets.show("inspect", f"{len(frames):,} images, with {large_inputs.BOXES_A_PHOTO} boxes each")
    seconds = {}
    for writer in writers.WRITERS:
        name, top = writer.__name__, here / "set"
        labels = large_inputs.write_data_set(writer, top, frames)
        cost = eyechart("inspect", top)
        seconds[name] = cost.seconds
        targets.show(f"  {name}", f"{cost}; {cost.seconds / seconds['coco']:.1f}× COCO's time")
        if writer is writers.coco:
            found = large_inputs.write_results(labels, here / "found.json")
            targets.show(
                "    score, with as many detections",
                eyechart("score", labels, found, "--out", here / "scored"),
            )
        shutil.rmtree(top)


def _milliseconds(work, *arguments):
    work(*arguments)
    begun = process_time()
    for _ in range(5):
        work(*arguments)
    return 200 * (process_time() - begun)


def _enlarged(frame):
    """As a photo, which has no depth."""
    across, down = HD[0] / frame.image.shape[1], HD[1] / frame.image.shape[0]
    truth = tuple(
        box._replace(x1=box.x1 * across, y1=box.y1 * down, x2=box.x2 * across, y2=box.y2 * down)
        for box in frame.info.truth
    )
    info = frame.info._replace(truth=truth)
    return replace(frame, image=cv2.resize(frame.image, HD), depth=None, info=info)


def conditions(here, scale, targets):
    cv2.setNumThreads(1)
    small = list(open_sources(RESULTS / "quick.eyerec")[0].clips[0].frames())[-1]
    large = _enlarged(small)
    decoding = _milliseconds(decode_image, encode_image(large.image, ".jpg"), "")
    targets.show("Decoding a 1080p JPEG", f"{decoding:.1f} ms")
    for name in CONDITIONS:
        few, many = (
            max(_milliseconds(variant.apply, frame, 0) for variant in parse_conditions([name]))
            for frame in (small, large)
        )
        shown = f"{few:.2f} ms at 320×240, {many:.1f} ms at 1080p; {many / decoding:.1f}× decoding"
        targets.show(f"  {name}, at its slowest severity", shown)


def nights(here, scale, targets):
    suite = resized_suite("quick", here / "suite.yaml", episodes=1, frames=1)
    words = ["nightly", suite, "--conditions", "clean", "--no-latency", "--results", here]
    eyechart(*words)
    second = eyechart(*words)
    path, count = here / "nightly" / "history.jsonl", round(scale * 365)
    path.unlink()
    large_inputs.write_history(path, harness.load(RESULTS / "baseline"), count)
    late = eyechart(*words)
    targets.show(f"nightly, after {count} runs of eight networks", late)
    targets.show("  Against the second night", f"{late.seconds / second.seconds:.2f}×")


PARTS = {part.__name__: part for part in (start, rows, readers, conditions, nights)}


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--scale", type=float, default=1, help="of rows, images and nights")
    options, targets = parser.parse_args(), Targets()
    for name in options.part or PARTS:
        with workplace() as here:
            PARTS[name](here, options.scale, targets)
    targets.exit()


if __name__ == "__main__":
    main()
