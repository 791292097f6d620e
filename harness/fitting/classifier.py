"""Fits classifiers with scikit-learn, and exports them as the arrays that an alert stores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from harness.alert.model import Classifier
from harness.alert.trees import Trees
from harness.core.boxes import Array

_TREES, _DEPTH, _LEARNING_RATE = 100, 4, 0.08
_ROWS_A_LEAF = range(5, 61)
MOST_TREE_COLUMNS = 180  # wider blocks are a backbone's channels, each too weak for a tree
_PRIOR_VARIANCE = 5.0
_NARROW_BLOCK = 8
_LEAST_SLOPE = 0.2
_ROWS_AT_ONCE = 2000


def sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values.astype(float) / 2))


def in_pieces(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count or 1, _ROWS_AT_ONCE)]


def _constant(log_odds: float) -> Trees:
    nodes = np.zeros((1, 2**_DEPTH - 1), np.int32)
    return Trees(nodes, nodes.astype(np.float32), np.full((1, 2**_DEPTH), log_odds, np.float32))


def _complete(nodes: Any) -> tuple[Array, Array, Array]:
    """scikit-learn's tree, with each early leaf repeated down to the full depth."""
    places = [0]
    for place in range(2**_DEPTH - 1):
        node = nodes[places[place]]
        places += [places[place]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
    tests, leaves = np.split(nodes[places], [2**_DEPTH - 1])
    # Rounded down, since a single-precision feature must fall on the same side as before.
    rounded = tests["num_threshold"].astype(np.float32)
    thresholds = np.where(rounded > tests["num_threshold"], np.nextafter(rounded, -np.inf), rounded)
    return tests["feature_idx"].astype(np.int32), thresholds, leaves["value"].astype(np.float32)


def fit_trees(features: Array, wanted: Array, seed: int) -> Trees:
    """The log odds never fall as the first feature rises."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

    if wanted.all() or not wanted.any():
        return _constant(float(np.log((wanted.sum() + 1) / ((~wanted).sum() + 1))))
    model = HistGradientBoostingClassifier(
        learning_rate=_LEARNING_RATE,
        max_iter=_TREES,
        max_depth=_DEPTH,
        min_samples_leaf=int(np.clip(len(wanted) // 50, _ROWS_A_LEAF[0], _ROWS_A_LEAF[-1])),
        l2_regularization=10,
        max_features=0.5,
        max_bins=63,
        monotonic_cst=[1] + [0] * (features.shape[1] - 1),
        early_stopping=False,
        random_state=seed,
    )
    with threadpool_limits(1):  # at this size threads gain little, and on a busy machine they crawl
        model.fit(features, wanted)
    # scikit-learn has no public way to read these trees. A test compares them with its answers.
    exported = (_complete(tree.nodes) for (tree,) in model._predictors)
    trees = Trees(*map(np.stack, zip(*exported, strict=True)))
    trees.leaves[0] += model._baseline_prediction.item()
    return trees


def _logistic_regression(features: Array, wanted: Array, c: float) -> tuple[Array, float]:
    from sklearn.linear_model import LogisticRegression

    with threadpool_limits(1):
        model = LogisticRegression(C=c, max_iter=1000).fit(features, wanted)
    return model.coef_[0], float(model.intercept_[0])


def fit_classifier(blocks: Sequence[Array], failure: Array, groups: int, seed: int) -> Classifier:
    """The mean of the log odds of a logistic regression and of boosted trees.

    The regression carries over to other footage better, and the trees fit these frames better. In
    the regression the rows weigh as much as `groups`, since the variants of a photo add little,
    and a wide block shares one prior, so that its many columns do not drown the few.
    """
    values = np.hstack(blocks, dtype=np.float32)
    widths = np.concatenate([np.full(block.shape[1], block.shape[1]) for block in blocks])
    is_narrow = widths <= MOST_TREE_COLUMNS
    mean, prior = values.mean(axis=0), _PRIOR_VARIANCE / np.where(is_narrow, _NARROW_BLOCK, widths)
    scale = (np.sqrt(prior) / (values.std(axis=0) + 1e-3)).astype(np.float32)
    weights, bias = _logistic_regression((values - mean) * scale, failure, groups / len(values))
    weights = (weights * scale).astype(np.float32)
    linear = Classifier(((weights[:, None], np.array([bias - mean @ weights], np.float32)),))
    if is_narrow.sum() < 2 or not is_narrow[0]:
        return linear
    trees = fit_trees(values[:, is_narrow], failure, seed)
    columns = np.flatnonzero(is_narrow).astype(np.int32)[trees.columns]
    return rescaled(linear._replace(trees=trees._replace(columns=columns)), 0.5, 0)


def rescaled(classifier: Classifier, slope: float, offset: float) -> Classifier:
    ((weights, bias),), trees = classifier
    trees = trees and trees._replace(leaves=trees.leaves * slope)
    return Classifier(((weights * slope, bias * slope + offset),), trees)


def calibration(log_odds: Array, failure: Array) -> tuple[float, float]:
    """Platt's slope and offset. A weak classifier is left alone, since a slope could invert it."""
    (slope,), offset = _logistic_regression(log_odds[:, None], failure, 1)
    return (float(slope), offset) if slope >= _LEAST_SLOPE else (1, 0)


def log_odds_of(classifier: Classifier, blocks: Sequence[Array]) -> Array:
    """In pieces, since the features may be larger than memory."""
    pieces = (
        np.hstack([block[rows] for block in blocks], dtype=np.float32)
        for rows in in_pieces(len(blocks[0]))
    )
    return np.concatenate([*map(classifier.log_odds, pieces)])
