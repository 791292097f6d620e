"""Guesses, from the trials so far, which untried ones are silent failures."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from harness.conditions.catalog import CONDITIONS
from harness.core.boxes import Array
from harness.limit_search.space import Trial, position

_COLUMN = {name: column for column, name in enumerate(CONDITIONS)}
_SEVERITY_SCALE = 2.2
_POSITION_SCALE = (0.4, 0.8, 2)
_NOISE = 0.5


def _severities(trials: Sequence[Trial]) -> Array:
    table = np.zeros((len(trials), len(_COLUMN)))
    for row, trial in enumerate(trials):
        for name, tenth in trial.mixture:
            table[row, _COLUMN[name]] = tenth / 10
    return table / _SEVERITY_SCALE


def _nearness(a: Array, b: Array) -> Array:
    return np.asarray(np.exp(-cdist(a, b, "sqeuclidean") / 2))


def _likeness(a: Sequence[Trial], b: Sequence[Trial]) -> Array:
    """Trials are alike where both their views and their conditions are."""
    views = list(dict.fromkeys(trial.view for trial in (*a, *b)))
    places = np.array([position(view) for view in views]) / _POSITION_SCALE
    kinds = np.array([view.kind for view in views])
    near = _nearness(places, places)
    of_views = 0.1 + 0.25 * near + (kinds == kinds[:, None]) * (0.1 + 0.25 * near)
    of_views += 0.3 * np.eye(len(views))
    number = {view: place for place, view in enumerate(views)}
    pairs = np.ix_([number[one.view] for one in a], [number[one.view] for one in b])
    return np.asarray(of_views[pairs] * (0.15 + _nearness(_severities(a), _severities(b))))


def predicted(tried: Sequence[Trial], scores: Array, candidates: Sequence[Trial]) -> Array:
    """The mean of a Gaussian process."""
    factor = cho_factor(_likeness(tried, tried) + _NOISE * np.eye(len(tried)))
    weights = cho_solve(factor, scores - scores.mean())
    return np.asarray(scores.mean() + _likeness(candidates, tried) @ weights)
