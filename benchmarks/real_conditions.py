"""Our conditions against real night and weather: `python -m benchmarks real_conditions [FOLDER]`.

Do seven detectors fall in the same order under both? It gives the figures in docs/conditions.md.
Needs `../shared/real`. FOLDER keeps the result sets, and any that it holds are used again.
"""

import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import rankdata

import harness
from benchmarks.detectors import REAL, load
from harness.conditions.catalog import CLEAN
from harness.metrics.bootstrap import Bootstrap
from harness.runner.samples import parts_holding, sampled
from harness.sources.catalog import open_sources
from harness.store.folder import is_finished

DETECTORS = (
    "SSD MobileNet-v1, uint8",
    "YOLOv5n, int8",
    "YOLO11n, quantized ONNX",
    "YOLO26n, int8 weights",
    "YOLOX-Nano",
    "NanoDet-m, ONNX",
    "DEIMv2-Atto",
)
CLASSES = ("car", "bus")
DAY, DAY_PHOTOS = "streets/day", 200
VARIANTS = ("night:3", "low_light:3", "glare:3", "motion_blur:3", "fog:3", "rain:3", "snow:3")
REAL_SETS = ("streets/night", "dawn/fog", "dawn/rain", "dawn/snow")


def day_sample():
    (source,) = open_sources(REAL / "data" / DAY)
    truths = (one.photo.truth for clip in source.clips for one in clip.photos)
    wanted = [any(box.label.lower() in CLASSES for box in truth) for truth in truths]
    clips = parts_holding(source.clips, np.flatnonzero(wanted))
    return sampled(replace(source, clips=clips), DAY_PHOTOS, 0)


def measured(source, conditions, out):
    if is_finished(out):
        return harness.load(out)
    how = {"classes": CLASSES, "latency": False, "use_alerts": False}
    networks = list(map(load, DETECTORS))
    return harness.run(source, networks=networks, conditions=conditions, out=out, **how)


def ap50(result, rng):
    """A column for each detector. Row 0 is as measured, and the rest are bootstrap samples."""
    columns = []
    for name, evaluation in result.evaluations.items():
        exact = result.overall["ap50"][name]
        samples = Bootstrap(evaluation, np.full(len(evaluation.frames), True)).ap50()
        # The samples are binned, which keeps their spread but shifts them.
        columns.append([exact, *(samples - samples.mean() + exact)])
    table = np.transpose(columns)
    # Every bootstrap draws the same groups by number, which pairs only the same photos rightly.
    return np.vstack([table[:1], rng.permutation(table[1:]) if rng else table[1:]])


def spearman(first, second):
    """Row by row."""
    a, b = (rankdata(one, axis=-1) - (np.shape(one)[-1] + 1) / 2 for one in (first, second))
    return (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1))


def least_significant(count):
    """The smallest correlation that at most 5% of all orders reach, in either direction."""
    chance = abs(spearman(list(permutations(range(count))), range(count))).round(9)
    return min(one for one in np.unique(chance) if (chance >= one).mean() <= 0.05)


def with_interval(values, form="{:.2f}"):
    low, high = np.quantile(values[1:], (0.025, 0.975))
    return f"{form} ({form} to {form})".format(values[0], low, high)


def print_table(title, header, rows):
    print(f"\n{title}\n\n| | {' | '.join(header)} |\n|---|{'--:|' * len(header)}")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |")


def print_agreement(title, ours, real):
    found = {name: [spearman(one, each) for each in real.values()] for name, one in ours.items()}
    cells = {name: map(with_interval, row) for name, row in found.items()}
    print_table(f"{title}: rank correlation, with its 95% interval", list(real), cells)
    leads = {
        name: [with_interval(lead, "{:+.2f}") for lead in np.subtract(found[name], found[CLEAN])]
        for name in VARIANTS
    }
    print_table(f"{title}: the lead over `clean`", list(real), leads)


def main(kept=None):
    names, rng = (CLEAN, *VARIANTS), np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        folder = Path(kept or scratch)
        results = {one: measured(REAL / "data" / one, CLEAN, folder / one) for one in REAL_SETS}
        day = measured(day_sample(), names, folder / DAY)
    for name, result in {DAY: day.under(CLEAN), **results}.items():
        if result.broken:
            sys.exit(f"On {name}, these did not finish: {result.broken}")
        first = result.networks[0]
        groups = len(set(result.evaluations[first].group))
        counts = dict(
            zip(result.evaluations[first].classes, result.per_class(first)["objects"], strict=True)
        )
        print(f"{name}: {result.overall['frames'][first]} photos in {groups} groups, {counts}")
    ours = {name: ap50(day.under(name), None) for name in names}
    real = {name: ap50(result, rng) for name, result in results.items()}
    clean = ours[CLEAN]
    rows = {
        name: [f"{value:.3f}" for value in (*one[0], np.mean(one[0] / clean[0]))]
        for name, one in (ours | real).items()
    }
    print_table("AP50", [*(name.partition(",")[0] for name in DETECTORS), "Mean share kept"], rows)
    print_agreement("AP50", ours, real)
    ours, real = ({name: one / clean for name, one in side.items()} for side in (ours, real))
    # Clean frames keep all of their AP50, so the row to beat is that AP50 itself.
    print_agreement("Share of clean AP50 kept", ours | {CLEAN: clean}, real)
    least = least_significant(len(DETECTORS))
    print(f"\nOver {len(DETECTORS)} detectors, {least:.2f} or more is significant at 5%.")


if __name__ == "__main__":
    main(*sys.argv[1:])
