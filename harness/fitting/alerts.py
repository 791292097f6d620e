"""Fits alerts. The auxiliary networks, classifier, calibration and test share no episode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harness.alert.auxiliary import AuxiliaryNetworks
from harness.alert.features import (
    FEATURE_SETS,
    LEADING_FIGURES,
    SCORES_AND_DOUBTS,
    SECOND_LOOK,
    WITHOUT_SPOTTER,
)
from harness.alert.model import Alert, Layers, logits
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.fitting.auxiliary_training import train_auxiliary
from harness.fitting.classifier import averaged, fit_classifier, fit_linear, sigmoid
from harness.fitting.features import Observed, Probe, observe
from harness.fitting.goal import BEST_FEATURES, AlertGoal
from harness.metrics import alerts
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import Groups
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.plan import Plan, failure_meaning
from harness.runner.samples import Sample, deal_episodes, episodes_in, samples_of, split, thinned

FITTING_SUITE = "builtin:alert-fitting"
AUXILIARY_AND_CLASSIFIER = (2 / 3, 1 / 3)
SHARES = {"training": 0.76, "calibration": 0.14, "held-out": 0.1}
MOST_PICTURES = 40_000
_LEAST_OF_EACH = 10
_LEAST_EPISODES = 7  # with fewer, a part would get none


def at_operating_point(network: Network, scoring: Scoring) -> Network:
    return replace(network, confidence=failure_meaning(network, scoring).confidence)


def _enough_for_auxiliary(samples: Sequence[Sample]) -> bool:
    """To train them, and for the third that is left to fill every part."""
    frames, pictures = sum(len(one.places) for one in samples), sum(map(len, samples))
    return len(episodes_in(samples)) >= 60 and frames >= 1500 and pictures >= 6000


class Candidates(NamedTuple):
    """The feature sets to fit, of which the one that does best in calibration is kept."""

    names: list[str]
    auxiliary: Mapping[str, AuxiliaryNetworks]  # by network
    trained_on: set[str]  # episodes
    rest: Sequence[Sample]

    def probes(self, network: str) -> dict[tuple[str, str], Probe]:
        auxiliary = {SECOND_LOOK: self.auxiliary.get(network)}
        return {
            (network, name): Probe(FEATURE_SETS[name], network, auxiliary.get(name))
            for name in self.names
        }


def candidates(
    features: str,
    samples: Sequence[Sample],
    networks: Sequence[Network],
    scoring: Scoring,
    pipeline: Pipeline,
) -> Candidates:
    """Trains the auxiliary networks, if a feature set needs them."""
    best = [SECOND_LOOK] * _enough_for_auxiliary(samples) + [SCORES_AND_DOUBTS]
    names = best if features == BEST_FEATURES else [features]
    least = _LEAST_EPISODES * (3 if SECOND_LOOK in names else 1)
    if (episodes := len(episodes_in(samples))) < least:
        raise InputError(
            f"too little to fit on: {episodes} episodes or photos, where {least} are needed. "
            "All frames of one video are one episode."
        )
    if SECOND_LOOK not in names:
        return Candidates(names, {}, set(), samples)
    for_auxiliary, rest = split(samples, AUXILIARY_AND_CLASSIFIER, pipeline.job.seed)
    auxiliary = train_auxiliary(for_auxiliary, networks, scoring, pipeline)
    return Candidates(names, auxiliary, episodes_in(for_auxiliary), rest)


@dataclass(frozen=True)
class Fitting:
    """One network's frames, divided by episode."""

    name: str
    evaluation: Evaluation
    parts: Mapping[str, Array]  # rows

    @classmethod
    def of(
        cls,
        observed: Observed,
        network: Network,
        scoring: Scoring,
        goal: AlertGoal,
        shares: Mapping[str, float],
        seed: int,
    ) -> "Fitting":
        evaluation = observed.evaluate(network, scoring)
        dealt = deal_episodes(evaluation.frames["episode_key"].tolist(), [*shares.values()], seed)
        parts = {
            name: np.flatnonzero((dealt == number) & ~np.isnan(evaluation.frame_score))
            for number, name in enumerate(shares)
        }
        chosen = goal.scoring(scoring, evaluation.frame_score[parts["training"]], network.name)
        if chosen != scoring:
            evaluation = observed.evaluate(network, chosen)
        return cls(network.name, evaluation, parts)

    def __post_init__(self) -> None:
        for part, rows in self.parts.items():
            failures = int(self.evaluation.failure[rows].sum())
            if min(failures, len(rows) - failures) < _LEAST_OF_EACH:
                raise InputError(
                    f"{self.name}: too little to fit on. The {part} episodes hold {failures} "
                    f"failures and {len(rows) - failures} successes, and {_LEAST_OF_EACH} of each "
                    "are needed. Give more frames, or other --conditions."
                )

    def _losses(self, layers: Layers, values: Array) -> Array:
        """For each calibration episode."""
        rows = self.parts["calibration"]
        odds = logits(layers, values[rows].astype(np.float32))
        episode = np.unique(self.evaluation.episode_rank[rows], return_inverse=True)[1]
        return np.bincount(episode, np.logaddexp(0, odds) - self.evaluation.failure[rows] * odds)

    def _classifier(self, name: str, values: Array, seed: int) -> Layers:
        """The paper's, if it beats a linear one by more than a standard error."""
        failure, rows = self.evaluation.failure, (self.parts["training"], self.parts["calibration"])
        episodes = len(np.unique(self.evaluation.episode_rank[rows[0]]))
        linear = fit_linear(values, failure, *rows, episodes, LEADING_FIGURES.get(name, 0))
        papers = fit_classifier(values, failure, *rows, seed)
        gains = self._losses(linear, values) - self._losses(papers, values)
        if gains.mean() <= gains.std() / np.sqrt(len(gains)):
            return linear
        if name != SECOND_LOOK:
            return papers
        # The spotter is unreliable outside its training domain, so its features get a third of
        # the weight. The rest goes to a classifier that does not use them.
        blind = fit_classifier(values[:, WITHOUT_SPOTTER], failure, *rows, seed)
        return averaged(papers, blind, WITHOUT_SPOTTER, values[rows[1]], failure[rows[1]])

    def best(self, features: Mapping[str, Array], seed: int) -> tuple[str, Layers]:
        """The feature set with the least loss on the calibration episodes, and its classifier."""
        fitted = {name: self._classifier(name, values, seed) for name, values in features.items()}
        chosen = min(fitted, key=lambda name: self._losses(fitted[name], features[name]).sum())
        return chosen, fitted[chosen]


def forecast(layers: Layers, features: Array) -> Array:
    """In pieces, since the features may be far larger than memory."""
    pieces = np.array_split(features, 1 + len(features) // 2000)
    odds = np.concatenate([logits(layers, one.astype(np.float32)) for one in pieces])
    return sigmoid(odds.astype(float))  # in single precision, sure answers would tie


def _figures(
    evaluation: Evaluation, rows: Array, output: Array, threshold: float, goal: AlertGoal
) -> dict[str, float]:
    failure, everything = evaluation.failure[rows], Groups(np.zeros(len(rows), int), 1)
    auroc, auprc = alerts.ranking_areas(failure, output, everything)
    within = alerts.auroc_within(failure, output, everything, evaluation.variant[rows])
    warning = output > threshold
    figures = {
        "frames": len(failure),
        "failures": failure.sum(),
        "auroc": auroc[0],
        "auroc_within": within[0],
        "auprc": auprc[0],
        "calibration_error": alerts.calibration_error(failure, output, everything)[0],
        "true_warning_rate": warning[failure == 1].mean(),
        "false_warning_rate": warning[failure == 0].mean(),
        "points": alerts.points(failure, 0, goal.points).mean(),
        "points_with_alert": alerts.points(failure, warning, goal.points).mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def make_alert(
    network: Network,
    fitting: Fitting,
    features: Mapping[str, Array],
    tried: Candidates,
    goal: AlertGoal,
    seed: int,
) -> Alert:
    evaluation, (training, calibration, held_out) = fitting.evaluation, fitting.parts.values()
    name, layers = fitting.best(features, seed)
    output = forecast(layers, features[name])
    threshold = goal.threshold(evaluation.failure[calibration], output[calibration])
    used = evaluation.frames["episode_key"].iloc[np.concatenate([training, calibration])]
    return Alert(
        network.fingerprint,
        failure_meaning(network, evaluation.scoring),
        name,
        layers,
        threshold,
        frozenset([*used, *(tried.trained_on if name == SECOND_LOOK else ())]),
        _figures(evaluation, held_out, output[held_out], threshold, goal),
        tried.auxiliary[network.name] if name == SECOND_LOOK else None,
    )


def fit_alerts(plan: Plan, goal: AlertGoal, pipeline: Pipeline) -> Iterator[Alert]:
    """One for each of the plan's networks."""
    scoring, seed, progress = plan.scoring, plan.job.seed, pipeline.progress
    networks = [at_operating_point(one, scoring) for one in plan.networks]
    samples = samples_of(plan.sources, plan.variants, pipeline)
    tried = candidates(goal.features, samples, networks, scoring, pipeline)
    probes = {key: probe for one in networks for key, probe in tried.probes(one.name).items()}
    observed = observe(thinned(tried.rest, MOST_PICTURES, seed), networks, probes, pipeline)
    for done, network in enumerate(networks):
        progress("Fitting", done, len(networks))
        fitting = Fitting.of(observed, network, scoring, goal, SHARES, seed)
        features = {name: observed.features[network.name, name] for name in tried.names}
        yield make_alert(network, fitting, features, tried, goal, seed)
    progress("Fitting", len(networks), len(networks))
