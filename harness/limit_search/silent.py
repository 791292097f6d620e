"""The search for silent failures: frames where the detector is wrong and the alert says nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CONDITIONS
from harness.core.boxes import Array
from harness.limit_search.space import Space, Trial, Viewpoint, milder, position
from harness.limit_search.trials import RememberedClip, TrialRunner
from harness.networks.network import Network

_COLUMN = {name: column for column, name in enumerate(CONDITIONS)}
_SEVERITY_SCALE = 2.2
_POSITION_SCALE = (0.4, 0.8, 2)
_NOISE = 0.5
DEFAULT_TRIALS = 1000
FEWEST_TRIALS, MOST_TRIALS = 50, 5000
TRIALS_PER_VIEW = 20
# Of the budget: the first spread, each guided round, and each round that eases what was found.
_SPREAD, _GUIDED, _EASING = 0.12, [0.04] * 20, [0.04] * 2
_SMALLEST_ROUND = 20
_CANDIDATES = 1500
_NEAR_MISS = 0.3
_COST_OF_HARSHNESS = 0.01
_MOST_FROM_A_VIEW = 1 / 5


def _severities(trials: Sequence[Trial]) -> Array:
    table = np.zeros((len(trials), len(_COLUMN)))
    for row, trial in enumerate(trials):
        for name, tenth in trial.mixture:
            table[row, _COLUMN[name]] = tenth / 10
    return table / _SEVERITY_SCALE


def _kernel(a: Sequence[Trial], b: Sequence[Trial]) -> Array:
    """Trials are alike where both their views and their conditions are."""
    from sklearn.metrics.pairwise import rbf_kernel

    views = list(dict.fromkeys(trial.view for trial in (*a, *b)))
    places = np.array([position(view) for view in views]) / _POSITION_SCALE
    kinds = np.array([view.kind for view in views])
    near = rbf_kernel(places, gamma=0.5)
    of_views = 0.1 + 0.25 * near + (kinds == kinds[:, None]) * (0.1 + 0.25 * near)
    of_views += 0.3 * np.eye(len(views))
    number = {view: place for place, view in enumerate(views)}
    pairs = np.ix_([number[one.view] for one in a], [number[one.view] for one in b])
    of_conditions = 0.15 + rbf_kernel(_severities(a), _severities(b), gamma=0.5)
    return np.asarray(of_views[pairs] * of_conditions)


def predicted(tried: Sequence[Trial], scores: Array, candidates: Sequence[Trial]) -> Array:
    """Guesses which candidates are silent failures: the mean of a Gaussian process."""
    from sklearn.kernel_ridge import KernelRidge  # slow to import

    # Kernel ridge regression gives that mean, and takes a kernel that is already worked out.
    model = KernelRidge(alpha=_NOISE, kernel="precomputed")
    model.fit(_kernel(tried, tried), scores - scores.mean())
    return np.asarray(scores.mean() + model.predict(_kernel(candidates, tried)))


class TrialResult(NamedTuple):
    silent: bool
    score: float  # 1 if silent, and otherwise higher the nearer it came
    missed: int
    false_detections: int
    alert: float


@lru_cache(maxsize=MOST_TRIALS // TRIALS_PER_VIEW)
def clip_of(view: Viewpoint) -> RememberedClip:
    return RememberedClip(view.stage.episodes(view.scenario())[0], range(1))


def run_trials(runner: TrialRunner, network: Network, trials: Iterable[Trial]) -> ResultSet:
    """With the default seed, so that a plain `eyechart run` sees the same pixels."""
    variants = defaultdict(list)
    for trial in trials:
        variants[trial.view].append(trial.variant)
    return runner.run([network], [(clip_of(view), own) for view, own in variants.items()])


def outcomes(
    runner: TrialRunner, network: Network, trials: Sequence[Trial]
) -> dict[Trial, TrialResult]:
    """Empty if the network breaks."""
    assert network.alert is not None
    named = {(one.view.name, one.variant.name, one.variant.severity): one for one in trials}
    found, threshold = {}, network.alert.threshold
    for row in run_trials(runner, network, named.values()).frames.to_dict("records"):
        failed, alert = row["failure"] is True, row["alert"]
        silent = failed and not row["warning"]
        # A failure that was barely warned of comes near, and so does a success that looked unsure.
        nearness = float(np.interp(alert, (0, threshold, 1), (0, 1, 0 if failed else 1)))
        found[named[row["scenario"], row["condition"], row["severity"]]] = TrialResult(
            silent,
            1 if silent else _NEAR_MISS * nearness,
            row["missed"],
            row["false_detections"],
            alert,
        )
    return found


class SilentSearch:
    """A Latin hypercube first. Then a surrogate chooses among mutations of what came close, new
    views are drawn near fragile ones, and at last the mildest findings are eased further.
    """

    def __init__(self, space: Space, budget: int, seed: int) -> None:
        self._space, self._budget = space, budget
        self._rng = np.random.default_rng(seed)
        self._views: list[Viewpoint] = []
        self.tried: dict[Trial, TrialResult] = {}

    @property
    def findings(self) -> list[Trial]:
        """The mildest of each cell, mildest first. A view that fails clean counts once."""
        silent = [trial for trial, outcome in self.tried.items() if outcome.silent]
        failing_clean = {trial.view for trial in silent if not trial.mixture}
        cells: dict[object, Trial] = {}
        for trial in sorted(silent, key=lambda one: (one.harshness, one.view.distance_mm)):
            if not (trial.mixture and trial.view in failing_clean):
                cells.setdefault(trial.cell, trial)
        return list(cells.values())

    def _new_views(self, points: Iterable[Sequence[float]]) -> list[Viewpoint]:
        first = len(self._views)
        self._views += [
            self._space.view(first + n, np.array(point)) for n, point in enumerate(points)
        ]
        return self._views[first:]

    def _spread(self, count: int) -> list[Trial]:
        sampler = qmc.LatinHypercube(4, seed=self._rng)
        views = self._new_views(sampler.random(math.ceil(self._budget / TRIALS_PER_VIEW / 2)))
        mixed = [
            Trial(views[n % len(views)], self._space.random_mixture(self._rng))
            for n in range(count - len(views))
        ]
        return [*(Trial(view, frozenset()) for view in views), *mixed]

    def _promising(self, count: int) -> list[Trial]:
        weights = np.array([outcome.score for outcome in self.tried.values()]) ** 2 + 1e-6
        trials = list(self.tried)
        return [trials[n] for n in self._rng.choice(len(trials), count, p=weights / weights.sum())]

    def _nearby_views(self, count: int) -> list[Trial]:
        """New views near those of promising trials: clean, and under that trial's conditions."""
        rng, left = self._rng, self._budget // TRIALS_PER_VIEW - len(self._views)
        parents = self._promising(min(count // TRIALS_PER_VIEW, left))
        views = self._new_views(
            (rng.random(), *rng.normal(position(one.view), 0.15)) for one in parents
        )
        return [
            Trial(view, mixture)
            for view, parent in zip(views, parents, strict=True)
            for mixture in (frozenset(), parent.mixture, self._space.mutated(parent.mixture, rng))
        ]

    def _candidates(self) -> list[Trial]:
        rng, space, candidates = self._rng, self._space, []
        for view, mixture in self._promising(_CANDIDATES):
            elsewhere = self._views[rng.integers(len(self._views))]
            fresh = rng.random() < 0.2
            view = elsewhere if rng.random() < 0.4 else view
            mixture = space.random_mixture(rng) if fresh else space.mutated(mixture, rng)
            candidates.append(Trial(view, mixture))
        return candidates

    def _guided(self, count: int) -> list[Trial]:
        filled, known = {trial.cell for trial in self.findings}, defaultdict(set)
        for trial in (trial for trial, outcome in self.tried.items() if outcome.silent):
            known[trial.view].add(trial.names)
        # Adding a condition to a known failure would find nothing new.
        novel = [
            one
            for one in dict.fromkeys(self._candidates())
            if not (one in self.tried or one.cell in filled)
            and not any(map(one.names.issuperset, known[one.view]))
        ]
        scores = np.array([outcome.score for outcome in self.tried.values()])
        priority = predicted(list(self.tried), scores, novel) if novel else np.zeros(0)
        priority -= _COST_OF_HARSHNESS * np.array([one.harshness for one in novel])
        chosen, uses = dict[object, Trial](), Counter[Viewpoint]()
        nearby = self._nearby_views(count)
        for trial in (novel[place] for place in np.argsort(-priority)):
            if trial.cell not in chosen and uses[trial.view] < count * _MOST_FROM_A_VIEW:
                chosen[trial.cell] = trial
                uses[trial.view] += 1
        return [*nearby, *chosen.values()]

    def _eased(self, count: int) -> list[Trial]:
        return [
            Trial(view, gentler) for view, mixture in self.findings for gentler in milder(mixture)
        ]

    def run(self, runner: TrialRunner, network: Network) -> None:
        rounds = [(self._spread, _SPREAD)]
        rounds += [(self._guided, share) for share in _GUIDED]
        rounds += [(self._eased, share) for share in _EASING]
        spent = 0.0
        for propose, share in rounds:
            spent += share
            count = round(spent * self._budget) - len(self.tried)
            if propose == self._guided and count < _SMALLEST_ROUND:
                continue  # its share passes to the next
            fresh = [one for one in dict.fromkeys(propose(count)) if one not in self.tried]
            if fresh[:count]:
                self.tried |= outcomes(runner, network, fresh[:count])
            if network.name in runner.broken:
                return
