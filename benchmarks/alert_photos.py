"""Alerts on real photos: ours for the signs, and one fitted for the stock SSD on COCO."""

import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import harness
from benchmarks.measuring import Targets, workplace
from harness.alert.features import SCORES_AND_DOUBTS
from harness.fitting.alerts import Candidates, Fitting, at_operating_point, forecast
from harness.fitting.features import observe
from harness.metrics.scoring import Scoring
from harness.runner.job import Job
from harness.runner.pipeline import Pipeline
from harness.runner.plan import make_plan
from harness.runner.samples import deal_episodes, samples_of

FOLDS = 5
FEATURES = (SCORES_AND_DOUBTS, "mean_max_std")


def each_photo_once(samples):
    """The two data sets share a photo, which they have encoded differently."""
    names_used = set()
    for sample in samples:
        names = {Path(sample.clip.photos[n].path).stem: n for n in sample.places}
        places = tuple(place for name, place in names.items() if name not in names_used)
        names_used.update(names)
        yield replace(sample, places=places, episodes=tuple(sample.episodes[n] for n in places))


def cross_validated(evaluation, features):
    keys, scored = evaluation.frames["episode_key"].to_numpy(str), ~np.isnan(evaluation.failure)
    fold, output = deal_episodes(keys, [1 / FOLDS] * FOLDS, 0), np.zeros(len(keys))
    for number in range(FOLDS):
        rest = np.flatnonzero((fold != number) & scored)
        part = deal_episodes(keys[rest], (0.84, 0.16), 0)
        fitting = Fitting(
            "SSD", evaluation, {"training": rest[part == 0], "calibration": rest[part == 1]}
        )
        name, layers = fitting.best(features, 0)
        output[fold == number] = forecast(layers, features[name][fold == number])
    return roc_auc_score(evaluation.failure[scored], output[scored])


def stock_ssd(real, targets):
    model, scoring = real / "models/ssd_v1_coco_uint8", Scoring(0.7, frame_score="coco")
    sources = [real / "data/tiny_coco", real / "data/coco128_val_yolo"]
    options = {"conditions": "all", "labels": model / "labelmap.txt"}
    plan = make_plan(Job.of(options | {"sources": sources, "networks": model / "detect.tflite"}))
    samples = list(each_photo_once(samples_of(plan.sources, plan.variants, Pipeline())))
    network = at_operating_point(plan.networks[0], scoring)
    probes = Candidates(FEATURES, {}, set(), samples).probes(network.name)
    observed = observe(samples, [network], probes, Pipeline())
    ours, papers = (
        cross_validated(
            observed.evaluate(network, scoring), {name: observed.features[network.name, name]}
        )
        for name in FEATURES
    )
    targets.show("Stock SSD: AUROC", f"{ours:.3f}, and {papers:.3f} with mean_max_std")
    targets.at_least("  lead", ours - papers, 0.03, "{:.3f}")


def signs(real, targets):
    with workplace() as here:
        result = harness.run(
            real / "data/eyebot_signs",
            networks="signs-*",
            conditions="all",
            partial_labels=True,
            latency=False,
            out=here / "result",
        )
    for name, row in result.overall.iterrows():
        targets.at_least(f"{name} on eyebot_signs: AUROC", row["auroc"], 0.85, "{:.3f}")
        others = row[["auroc_within", "calibration_error", "failure_rate", "true_warning_rate"]]
        targets.show("", ", ".join(f"{key} {value:.3f}" for key, value in others.items()))


def main():
    parts = {"signs": signs, "ssd": stock_ssd}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, default=Path(__file__).parents[2] / "shared/real")
    parser.add_argument("--part", choices=parts)
    options, targets = parser.parse_args(), Targets()
    if not options.real.is_dir():
        sys.exit(f"This needs {options.real}. Name that folder with --real.")
    for name in [options.part] if options.part else parts:
        parts[name](options.real, targets)
    targets.exit()


if __name__ == "__main__":
    main()
