"""The search for silent failures against random sampling: `python -m benchmarks.silent [NETWORK]`.

Both get the same ranges, frames and number of rendered views, for five seeds. Then every saved
scenario is run as a user would run it. Exits 1 under three times as many, or if one does not
reproduce.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from harness.conditions.catalog import CONDITIONS
from harness.limit_search.namesakes import TRACK
from harness.limit_search.saving import save_findings
from harness.limit_search.searches import silent_space
from harness.limit_search.silent import DEFAULT_TRIALS, TRIALS_PER_VIEW, SilentSearch, outcomes
from harness.limit_search.space import Trial
from harness.limit_search.trials import TrialRunner, is_scored
from harness.metrics.scoring import Scoring
from harness.networks.catalog import load_networks
from harness.runner.job import Job
from harness.runner.pipeline import Pipeline
from harness.runner.tables import new_manifest
from harness.store.limits import Limits

SEEDS, TARGET, MILD = range(5), 3, 3


def at_random(runner, network, space, seed):
    rng = np.random.default_rng([seed, 1])
    views = [space.view(1000 + n, rng.random(4)) for n in range(DEFAULT_TRIALS // TRIALS_PER_VIEW)]
    trials = {}
    while len(trials) < DEFAULT_TRIALS:
        trials[Trial(views[len(trials) % len(views)], space.random_mixture(rng))] = None
    return [trial for trial, how in outcomes(runner, network, list(trials)).items() if how.silent]


def counts(silent):
    """Distinct failures, the mild ones among them, their views, and the mildest ten's harshness."""
    cells = {}
    for trial in sorted(silent, key=lambda trial: trial.harshness):
        cells.setdefault(trial.cell, trial.harshness)
    mild = sum(harshness <= MILD for harshness in cells.values())
    mildest = round(float(np.mean(list(cells.values())[:10])), 1)
    return len(cells), mild, len({trial.view for trial in silent}), mildest


def run_saved(folder, network):
    with tempfile.TemporaryDirectory() as out:
        how = {"out": out, "workers": 1, "latency": False, "cache": False}
        return harness.run(*folder.glob("*.yaml"), networks=network, **how).frames


def main(name="signs-0.25", seeds=SEEDS):
    (network,) = load_networks([name])
    runner, rows = TrialRunner(new_manifest(Scoring()), Pipeline(Job(workers=1))), []
    stages = [one for one in TRACK if is_scored(Scoring(), network, one.kind)]
    with tempfile.TemporaryDirectory() as folder:
        limits = Limits(created="", path=Path(folder))
        print(f"(distinct, with severities that sum to {MILD} or less, views, mildest ten)")
        for seed in seeds:
            space = silent_space(stages, network, list(CONDITIONS), seed)
            search = SilentSearch(space, DEFAULT_TRIALS, seed)
            search.run(runner, network)
            assert len(search.tried) <= DEFAULT_TRIALS
            save_findings(limits, runner, network, {t: search.tried[t] for t in search.findings})
            rows.append((counts(search.findings), counts(at_random(runner, network, space, seed))))
            print(f"seed {seed}: search {rows[-1][0]}, random {rows[-1][1]}", flush=True)
        frames = pd.concat(run_saved(tier, name) for tier in limits.path.glob("silent/**/"))
    found, drawn = np.sum(rows, axis=0)
    again = int((frames["failure"] & ~frames["warning"]).sum())
    print(f"{name}: {found[0]:.0f} against {drawn[0]:.0f}, {found[0] / drawn[0]:.1f} times as many")
    print(f"mild: {found[1]:.0f} against {drawn[1]:.0f}, {found[1] / drawn[1]:.1f} times")
    print(f"reproduced: {again} of {found[0]:.0f}")
    return int(found[0] < TARGET * drawn[0] or not again == len(frames) == found[0])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
