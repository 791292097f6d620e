"""Fits an alert's classifiers on all frames, and measures them by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.alert.model import Classifier
from harness.alert.reliability import RELIABILITY, BoxModel, frame_features
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.fitting.classifier import (
    calibration,
    fit_classifier,
    fit_trees,
    in_pieces,
    log_odds_of,
    rescaled,
    sigmoid,
)
from harness.fitting.evidence import Evidence
from harness.metrics.evaluation import Evaluation

_FOLDS = 5
_LEAST_GROUPS_OF_EACH, _LEAST_STRETCHES_OF_EACH = 10, 3
_STANDARD_ERRORS = 1.5  # that further features must gain
_PRIOR_BOXES, _PRIOR_SHARE = 10, 0.02


def check_enough(name: str, evaluation: Evaluation, stretch: Array) -> None:
    for kind, plural, remedy in ((1, "failures", "harder"), (0, "successes", "milder")):
        groups, stretches = (
            len(np.unique(one[evaluation.failure == kind])) for one in (evaluation.group, stretch)
        )
        if groups < _LEAST_GROUPS_OF_EACH or stretches < _LEAST_STRETCHES_OF_EACH:
            raise InputError(
                f"{name}: too little to fit on. Only {groups} of the "
                f"{len(np.unique(evaluation.group))} groups of frames (episodes, stretches of "
                f"video or distinct photos) hold {plural}, and {_LEAST_GROUPS_OF_EACH} are needed, "
                f"from all over the footage. Give more frames, or {remedy} --conditions."
            )


def _folds(evidence: Evidence) -> Array:
    """Stretches are dealt out in order of their share of failures, so that the folds are alike."""
    _, stretch = np.unique(evidence.stretch, return_inverse=True)
    failures, rows = (np.bincount(stretch, evidence.failure == kind) for kind in (1, 0))
    order = np.argsort(failures / np.maximum(failures + rows, 1), kind="stable")
    return np.asarray((np.argsort(order) % _FOLDS)[stretch])


class _Boxes(NamedTuple):
    features: Array
    labels: Array
    verdicts: Array
    rows: Array

    @classmethod
    def of(cls, evidence: Evidence) -> "_Boxes":
        features, labels, *_ = zip(*evidence.candidates, strict=True)
        rows = np.repeat(np.arange(len(labels)), [*map(len, labels)])
        verdicts = np.concatenate(evidence.verdicts)
        return cls(np.concatenate(features), np.concatenate(labels), verdicts, rows)

    def model(self, scored: Array, frames: Array, seed: int) -> BoxModel:
        used = frames[self.rows] & (self.verdicts >= 0)
        labels, wanted = self.labels[used], self.verdicts[used] == 1
        positive, count = (np.bincount(labels, one, len(scored)) for one in (wanted, None))
        shares = ((positive + _PRIOR_SHARE * _PRIOR_BOXES) / (count + _PRIOR_BOXES)).astype("f4")
        rows = np.column_stack([self.features[used], shares[labels]])
        return BoxModel(scored, shares, fit_trees(rows, wanted, seed))

    def reliability(self, model: BoxModel, chosen: Array | slice = slice(None)) -> Array:
        features, labels = self.features[chosen], self.labels[chosen]
        pieces = in_pieces(len(labels))
        return np.concatenate([model.reliability(features[one], labels[one]) for one in pieces])


def _frame_block(evidence: Evidence, reliability: Array, failure_threshold: float) -> Array:
    each = np.split(reliability, np.cumsum([*map(len, evidence.verdicts)])[:-1])
    pairs = zip(evidence.candidates, each, strict=True)
    return np.stack([frame_features(*pair, failure_threshold) for pair in pairs])


@dataclass(frozen=True)
class Fitted:
    features: tuple[str, ...]
    classifier: Classifier
    boxes: BoxModel | None
    failure_threshold: float
    held_out: Array  # for each row, the output of classifiers that never saw its stretch

    def forecast(self, evidence: Evidence) -> Array:
        blocks = dict(evidence.blocks)
        if self.boxes:
            reliability = _Boxes.of(evidence).reliability(self.boxes)
            blocks[RELIABILITY] = _frame_block(evidence, reliability, self.failure_threshold)
        return sigmoid(log_odds_of(self.classifier, [blocks[name] for name in self.features]))


def fit(
    evidence: Evidence,
    evaluation: Evaluation,
    features: Sequence[str],
    optional: Sequence[str],
    seed: int,
) -> Fitted:
    """Each of `optional` is added to `features` if it does better in cross-validation."""
    fold, known, failure = _folds(evidence), ~np.isnan(evidence.failure), evidence.failure == 1
    blocks, threshold = dict(evidence.blocks), evaluation.scoring.failure_threshold
    groups, box_model = len(np.unique(evaluation.group)), None
    if RELIABILITY in features:
        boxes = _Boxes.of(evidence)
        reliability = np.zeros(len(boxes.rows))
        for number in np.unique(fold[boxes.rows]):
            model, own = (
                boxes.model(evidence.scored, fold != number, seed),
                fold[boxes.rows] == number,
            )
            reliability[own] = boxes.reliability(model, own)
        blocks[RELIABILITY] = _frame_block(evidence, reliability, threshold)
        box_model = boxes.model(evidence.scored, fold >= 0, seed)

    def trained(names: Sequence[str], rows: Array) -> Classifier:
        return fit_classifier([blocks[name][rows] for name in names], failure[rows], groups, seed)

    def cross_validated(names: Sequence[str]) -> Array:
        odds = np.zeros(len(fold))
        for own in (fold == number for number in np.unique(fold)):
            odds[own] = log_odds_of(trained(names, known & ~own), [blocks[n][own] for n in names])
        return odds

    def losses(odds: Array) -> Array:
        stretch = np.unique(evidence.stretch[known], return_inverse=True)[1]
        return np.bincount(stretch, (np.logaddexp(0, odds) - failure * odds)[known])

    chosen, odds = tuple(features), cross_validated(features)
    for name in optional:
        richer = cross_validated([*chosen, name])
        gains = losses(odds) - losses(richer)
        if gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)):
            chosen, odds = (*chosen, name), richer
    slope, offset = calibration(odds[known], failure[known])
    classifier = rescaled(trained(chosen, known), slope, offset)
    return Fitted(chosen, classifier, box_model, threshold, sigmoid(slope * odds + offset))
