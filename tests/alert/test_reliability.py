import io
from itertools import product
from math import exp, factorial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import harness
from harness.alert.model import Alert
from harness.alert.reliability import Candidates, frame_features
from harness.fitting.classifier import calibration, fit_classifier, fit_trees, sigmoid

SAMPLE = Path(__file__).parents[1] / "formats" / "v3" / "alert.npz"


@pytest.mark.parametrize("rows", [40, 3000])
def test_exported_trees_answer_as_scikit_learn_does(rows, monkeypatch):
    rng, models = np.random.default_rng(0), []
    features = (rng.integers(-20, 20, (rows, 4)) / 7).astype(np.float32)
    wanted = rng.random(rows) < sigmoid(features[:, 0] + features[:, 1] * features[:, 2])
    fit = HistGradientBoostingClassifier.fit
    monkeypatch.setattr(
        HistGradientBoostingClassifier, "fit", lambda *a: models.append(fit(*a)) or models[-1]
    )
    trees, others = fit_trees(features, wanted, 0), rng.normal(0, 2, (200, 4)).astype(np.float32)
    for tried in (features, others):
        expected = models[0].decision_function(tried)
        np.testing.assert_allclose(trees.log_odds(tried), expected, atol=1e-4)


def test_the_classifier_gives_true_probabilities():
    rng = np.random.default_rng(0)
    features = rng.normal(5, 2, (6000, 6)).astype(np.float32)
    failure = rng.random(6000) < sigmoid((features[:, 0] - 5) - 2.5)
    classifier = fit_classifier([features[:4000]], failure[:4000], 4000, 0)
    output = sigmoid(classifier.log_odds(features[4000:]))
    assert roc_auc_score(failure[4000:], output) > 0.85
    assert output.mean() == pytest.approx(failure[4000:].mean(), abs=0.02)


def test_calibration_never_inverts_an_alert():
    odds = np.linspace(-1, 1, 200)
    assert calibration(odds, odds < 0) == (1, 0)
    assert calibration(odds, odds > 0)[0] > 1


def candidates(confidences, labels=None):
    count = len(confidences)
    boxes = np.arange(count)[:, None] * 20 + np.array([0, 0, 10, 10])
    found = harness.Detections(boxes, np.array(confidences), np.array(labels or [0] * count, int))
    return Candidates.of(found, (200, 200), np.array([True, False]), 0.5)


@given(st.lists(st.floats(0.1, 0.9), max_size=4), st.sampled_from([0, 0.5, 0.75]))
def test_the_first_feature_is_the_chance_of_a_failure(right, threshold):
    success, expected_misses = 0, 0.3 + 0.02
    for *hits, missed in product(*[(0, 1)] * len(right), range(12)):
        chance = np.prod([p if hit else 1 - p for p, hit in zip(right, hits, strict=True)])
        chance *= exp(-expected_misses) * expected_misses**missed / factorial(missed)
        involved = len(right) + missed
        success += chance * (involved == 0 or sum(hits) / involved > threshold)
    frame = candidates([0.9] * len(right) + [0.2])
    odds = frame_features(frame, np.array([*right, 0.3]), threshold)[0]
    assert sigmoid(odds) == pytest.approx(1 - success, abs=2e-4)


def test_only_confident_boxes_of_scored_classes_are_acted_on():
    assert candidates([0.9, 0.8, 0.5, 0.4], [0, 1, 0, 0]).accepted.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    "damage", [{"box_leaves": np.zeros((2, 3))}, {"frame_columns": np.zeros((100, 15))}]
)
def test_damaged_trees_are_refused(damage):
    buffer, path = io.BytesIO(), SAMPLE
    np.savez(buffer, **dict(np.load(path)) | damage)
    with pytest.raises(harness.InputError, match="trees are damaged"):
        Alert.from_bytes(buffer.getvalue(), path)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 40), st.integers(0, 2**16))
def test_any_picture_and_any_boxes_give_a_probability(width, height, count, seed):
    rng, alert = np.random.default_rng(seed), Alert.read(SAMPLE)
    image = rng.integers(1 + seed % 256, size=(height, width, 3), dtype=np.uint8)
    corners = np.sort(rng.uniform(-0.2, 1.2, (count, 2, 2)).round(1), axis=1) * (width, height)
    confidences = np.sort(rng.random(count).round(1))[::-1]
    found = harness.Detections(corners.reshape(-1, 4), confidences, rng.integers(6, size=count))
    assert 0 <= alert.probability(found, image[:, ::-1]) <= 1
