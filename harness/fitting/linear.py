"""A logistic regression, which beats the paper's classifier where there are few episodes."""

import numpy as np

from harness.alert.convnet import Layers
from harness.core.boxes import Array
from harness.fitting.classifier import platt, sigmoid

_MOST_VALUES = 40_000_000
_PRIOR_VARIANCE = 5.0  # shared out among a block's weights


def fit_linear(
    features: Array,
    failure: Array,
    training: Array,
    calibration: Array,
    episodes: int,
    figures: int,
) -> Layers:
    """The first `figures` features and the rest are two blocks, so that the many drown no few.

    The evidence weighs as much as `episodes` rows: the variants of a photo say little that is new.
    """
    from scipy.optimize import minimize

    width = features.shape[1]
    rows = training[:: 1 + len(training) * width // _MOST_VALUES]
    values, wanted = features[rows].astype(np.float32), failure[rows].astype(np.float32)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-3
    block = np.where(np.arange(width) < figures, figures, width - figures)
    scale = (np.sqrt(_PRIOR_VARIANCE / block) / spread).astype(np.float32)
    values = (values - mean) * scale

    def loss(fitted: Array) -> tuple[float, Array]:
        weights = fitted[1:].astype(np.float32)
        odds = values @ weights + np.float32(fitted[0])
        error = (sigmoid(odds) - wanted) * np.float32(episodes / len(rows))
        total = episodes * np.mean(np.logaddexp(0, odds) - wanted * odds) + weights @ weights / 2
        return float(total), np.append(error.sum(), error @ values + weights).astype(float)

    fitted = minimize(loss, np.zeros(width + 1), jac=True, method="L-BFGS-B", tol=1e-5).x
    weights = fitted[1:] * scale
    bias = fitted[0] - mean @ weights
    slope, offset, _ = platt(features[calibration] @ weights + bias, failure[calibration])
    weights, bias = slope * weights[:, None], [slope * bias + offset]
    return ((np.array(weights, np.float32), np.array(bias, np.float32)),)
