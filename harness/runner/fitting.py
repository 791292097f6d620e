"""Fits alerts. The eyes, the classifier, its calibration and the figures share no episode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harness.alert.classifier import averaged, fit_classifier, sigmoid
from harness.alert.convnet import Layers
from harness.alert.features import FEATURE_SETS, LEADING_FIGURES, SCORES_AND_DOUBTS, SECOND_LOOK
from harness.alert.model import Alert, logits
from harness.alert.second_look import WITHOUT_SPOTTER
from harness.alert.seen import Eyes
from harness.boxes import Array
from harness.errors import InputError
from harness.metrics import alerts
from harness.metrics.groups import Groups
from harness.networks.network import Network
from harness.runner.aim import BEST_FEATURES, Aim
from harness.runner.lessons import teach_eyes
from harness.runner.linear import fit_linear
from harness.runner.observing import Observed, Probe, Watch, observe
from harness.runner.plan import Plan, failure_meaning
from harness.runner.progress import Progress
from harness.runner.samples import Sample, deal_episodes, episodes_in, samples_of, split, thinned
from harness.scoring.judged import Judged
from harness.scoring.settings import Scoring

FITTING_SUITE = "alert-fitting"
EYES_AND_CLASSIFIER = (2 / 3, 1 / 3)
SHARES = {"training": 0.76, "calibration": 0.14, "held-out": 0.1}
MOST_PICTURES = 40_000
_LEAST_OF_EACH = 10
_LEAST_EPISODES = 7  # with fewer, a part would get none


def at_operating_point(network: Network, scoring: Scoring) -> Network:
    return replace(network, confidence=failure_meaning(network, scoring).confidence)


def _enough_for_eyes(samples: Sequence[Sample]) -> bool:
    """To teach them, and for the third that is left to fill every part."""
    frames, pictures = sum(len(one.places) for one in samples), sum(map(len, samples))
    return len(episodes_in(samples)) >= 60 and frames >= 1500 and pictures >= 6000


class Candidates(NamedTuple):
    """The feature sets to fit, of which the one that does best in calibration is kept."""

    names: list[str]
    eyes: Mapping[str, Eyes]  # by network
    taught_on: set[str]  # episodes
    rest: Sequence[Sample]

    def probes(self, network: Network) -> dict[str, Probe]:
        return probes_for(self.names, self.eyes.get(network.name))


def candidates(
    features: str,
    samples: Sequence[Sample],
    networks: Sequence[Network],
    scoring: Scoring,
    seed: int,
    workers: int,
    progress: Progress,
) -> Candidates:
    """Teaches the eyes, where one of them needs those."""
    best = [SECOND_LOOK] * _enough_for_eyes(samples) + [SCORES_AND_DOUBTS]
    names = best if features == BEST_FEATURES else [features]
    least = _LEAST_EPISODES * (3 if SECOND_LOOK in names else 1)
    if (episodes := len(episodes_in(samples))) < least:
        raise InputError(
            f"too little to fit on: {episodes} episodes or photos, where {least} are needed. "
            "All frames of one video are one episode."
        )
    if SECOND_LOOK not in names:
        return Candidates(names, {}, set(), samples)
    teaching, rest = split(samples, EYES_AND_CLASSIFIER, seed)
    eyes = teach_eyes(teaching, networks, scoring, seed, workers, progress)
    return Candidates(names, eyes, episodes_in(teaching), rest)


@dataclass(frozen=True)
class Fitting:
    """One network's frames, divided by episode."""

    name: str
    judged: Judged
    parts: Mapping[str, Array]  # rows

    @classmethod
    def of(
        cls,
        observed: Observed,
        network: Network,
        scoring: Scoring,
        aim: Aim,
        shares: Mapping[str, float],
        seed: int,
    ) -> "Fitting":
        judged = observed.judged(network, scoring)
        dealt = deal_episodes(observed.frames["episode_key"].tolist(), [*shares.values()], seed)
        parts = {
            name: np.flatnonzero((dealt == number) & ~np.isnan(judged.frame_score))
            for number, name in enumerate(shares)
        }
        aimed = aim.scoring(scoring, judged.frame_score[parts["training"]], network.name)
        if aimed != scoring:
            judged = observed.judged(network, aimed)
        return cls(network.name, judged, parts)

    def __post_init__(self) -> None:
        for part, rows in self.parts.items():
            failures = int(self.judged.failure[rows].sum())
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
        episode = np.unique(self.judged.episode_rank[rows], return_inverse=True)[1]
        return np.bincount(episode, np.logaddexp(0, odds) - self.judged.failure[rows] * odds)

    def _classifier(self, name: str, values: Array, seed: int) -> Layers:
        """The paper's, if it beats a linear one by more than a standard error."""
        failure, rows = self.judged.failure, (self.parts["training"], self.parts["calibration"])
        episodes = len(np.unique(self.judged.episode_rank[rows[0]]))
        linear = fit_linear(values, failure, *rows, episodes, LEADING_FIGURES.get(name, 0))
        papers = fit_classifier(values, failure, *rows, seed)
        gains = self._losses(linear, values) - self._losses(papers, values)
        if gains.mean() <= gains.std() / np.sqrt(len(gains)):
            return linear
        if name != SECOND_LOOK:
            return papers
        # In a world that it was not taught in, the spotter errs and is still believed. So it gets
        # a third of the say, and the rest goes to a classifier that has never heard of it.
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
    judged: Judged, rows: Array, output: Array, threshold: float, aim: Aim
) -> dict[str, float]:
    failure, everything = judged.failure[rows], Groups(np.zeros(len(rows), int), 1)
    auroc, auprc = alerts.ranking_areas(failure, output, everything)
    warning = output > threshold
    figures = {
        "frames": len(failure),
        "failures": failure.sum(),
        "auroc": auroc[0],
        "auroc_within": alerts.auroc_within(failure, output, everything, judged.variant[rows])[0],
        "auprc": auprc[0],
        "calibration_error": alerts.calibration_error(failure, output, everything)[0],
        "true_warning_rate": warning[failure == 1].mean(),
        "false_warning_rate": warning[failure == 0].mean(),
        "points": alerts.points(failure, 0, aim.points).mean(),
        "points_with_alert": alerts.points(failure, warning, aim.points).mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def make_alert(
    network: Network,
    fitting: Fitting,
    features: Mapping[str, Array],
    tried: Candidates,
    aim: Aim,
    seed: int,
) -> Alert:
    judged, (training, calibration, held_out) = fitting.judged, fitting.parts.values()
    name, layers = fitting.best(features, seed)
    output = forecast(layers, features[name])
    threshold = aim.threshold(judged.failure[calibration], output[calibration])
    used = judged.frames["episode_key"].iloc[np.concatenate([training, calibration])]
    return Alert(
        network.fingerprint,
        failure_meaning(network, judged.scoring),
        name,
        layers,
        threshold,
        frozenset([*used, *(tried.taught_on if name == SECOND_LOOK else ())]),
        _figures(judged, held_out, output[held_out], threshold, aim),
        tried.eyes[network.name] if name == SECOND_LOOK else None,
    )


def probes_for(names: Sequence[str], eyes: Eyes | None) -> dict[str, Probe]:
    return {
        name: Probe(FEATURE_SETS[name], eyes if name == SECOND_LOOK else None) for name in names
    }


def fit_alerts(plan: Plan, aim: Aim, workers: int, progress: Progress) -> Iterator[Alert]:
    """One for each of the plan's networks."""
    scoring, seed = plan.job.scoring, plan.job.seed
    networks = [at_operating_point(one, scoring) for one in plan.networks]
    samples = samples_of(plan.sources, plan.variants, workers)
    tried = candidates(aim.features, samples, networks, scoring, seed, workers, progress)
    watch = Watch(networks, {one.name: tried.probes(one) for one in networks})
    observed = observe(thinned(tried.rest, MOST_PICTURES, seed), watch, seed, workers, progress)
    for done, network in enumerate(networks):
        progress("Fitting", done, len(networks))
        fitting = Fitting.of(observed, network, scoring, aim, SHARES, seed)
        features = {name: observed.features[network.name, name] for name in tried.names}
        yield make_alert(network, fitting, features, tried, aim, seed)
    progress("Fitting", len(networks), len(networks))
