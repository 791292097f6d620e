"""The default alert on `full`: against the paper's, and on a group of conditions that it never met.

It fits as `eyechart alert fit` does, but runs the networks once for all the alerts. About an hour.
"""

import pickle
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Targets
from harness.alert.features import SECOND_LOOK, mean_max_std, second_look
from harness.conditions.catalog import GROUPS
from harness.fitting import alerts as fitting
from harness.fitting.auxiliary_training import collect_training_sets
from harness.fitting.features import Probe, observe
from harness.fitting.goal import AlertGoal
from harness.metrics.alerts import auroc_within, ranking_areas
from harness.metrics.groups import Groups
from harness.metrics.scoring import Scoring
from harness.runner.job import Job
from harness.runner.pipeline import Pipeline
from harness.runner.plan import make_plan
from harness.runner.samples import samples_of, split, thinned

NETWORKS = ["signs-*", "eyebots-*"]
OURS, PAPERS = "all", "mms"
LEFT_OUT_EPOCHS = 3  # a quarter of the default, which can only lower those figures


def samples(source, conditions=()):
    plan = make_plan(Job([source], NETWORKS, conditions=conditions, use_alerts=False))
    return samples_of(plan.sources, plan.variants, Pipeline())


def train(for_auxiliary, networks):
    auxiliary = {}
    for family, training_set in collect_training_sets(
        for_auxiliary, networks, Scoring(), Pipeline()
    ):
        trained = {
            name: training_set.train(0, left, LEFT_OUT_EPOCHS) for name, left in GROUPS.items()
        }
        auxiliary |= dict.fromkeys(family.networks, trained | {OURS: training_set.train(0)})
    return auxiliary


def look(chosen, networks, auxiliary, kinds):
    probes = {(name, PAPERS): Probe(mean_max_std, name) for name in auxiliary} | {
        (name, kind): Probe(second_look, name, own[kind])
        for name, own in auxiliary.items()
        for kind in kinds
    }
    observed = observe(chosen, networks, probes, Pipeline())
    return replace(observed, features={k: np.array(rows) for k, rows in observed.features.items()})


def fitted(observed, network):
    whole = fitting.Fitting.of(observed, network, Scoring(), AlertGoal(), fitting.SHARES, 0)
    for kind in (OURS, PAPERS, *GROUPS):
        used = ~whole.evaluation.frames["condition"].isin(GROUPS.get(kind, ())).to_numpy()
        part = replace(whole, parts={name: rows[used[rows]] for name, rows in whole.parts.items()})
        name = PAPERS if kind == PAPERS else SECOND_LOOK
        yield kind, part.best({name: observed.features[network.name, kind]}, 0)[1]


def tested(observed, group, network, layers):
    outputs = {
        column: fitting.forecast(layers[kind], observed.features[network.name, kind])
        for column, kind in ((OURS, OURS), (PAPERS, PAPERS), ("left_out", group))
    }
    evaluation = observed.evaluate(network, Scoring())
    return evaluation.frames.assign(group=group, failure=evaluation.failure, **outputs)


def areas(frames, column):
    everything, failure = Groups(np.zeros(len(frames), int), 1), frames["failure"].to_numpy()
    variant = frames.groupby(["condition", "severity"]).ngroup().to_numpy()
    output = frames[column].to_numpy(float)
    return (
        ranking_areas(failure, output, everything)[0][0],
        auroc_within(failure, output, everything, variant)[0],
    )


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder of your own, to resume from")
    options, targets = parser.parse_args(), Targets()

    def stage(name, make):
        if not options.keep:
            return make()
        if not (path := options.keep / f"{name}.pkl").exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    networks = make_plan(Job([], NETWORKS, use_alerts=False)).networks
    for_auxiliary, rest = split(samples(fitting.FITTING_SUITE), fitting.AUXILIARY_AND_CLASSIFIER, 0)
    auxiliary = stage("auxiliary", lambda: train(for_auxiliary, networks))
    rest = thinned(rest, fitting.MOST_PICTURES, 0)
    observed = stage("obs_fit", lambda: look(rest, networks, auxiliary, [OURS, *GROUPS]))
    layers = stage("layers", lambda: {one.name: dict(fitted(observed, one)) for one in networks})
    frames = {one.name: [] for one in networks}
    for group in GROUPS:
        chosen = samples("full", [f"{group}:1..5", *["clean"] * (group == "weather")])
        observed = stage(f"obs_{group}", lambda: look(chosen, networks, auxiliary, [OURS, group]))  # noqa: B023
        for one in networks:
            frames[one.name].append(tested(observed, group, one, layers[one.name]))

    for name, parts in frames.items():
        table = pd.concat(parts)
        (ours, within), (papers, papers_within) = areas(table, OURS), areas(table, PAPERS)
        degraded = table[table["severity"] > 0].groupby("group")
        left_out = {group: areas(own, "left_out")[0] for group, own in degraded}
        targets.at_least(f"{name}: AUROC", ours, 0.95, "{:.3f}")
        targets.at_least("  within conditions", within, 0.92, "{:.3f}")
        targets.show("  mean_max_std", f"{papers:.3f}, and {papers_within:.3f} within")
        targets.under("  error, against mean_max_std's", (1 - ours) / (1 - papers), 0.5, "{:.2f}")
        targets.at_least("  on a group left out", np.mean([*left_out.values()]), 0.88, "{:.3f}")
        targets.show("  by group", ", ".join(f"{k} {v:.3f}" for k, v in left_out.items()))
    targets.exit()


if __name__ == "__main__":
    main()
