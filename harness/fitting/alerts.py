"""Fits an alert for each network of a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harness.alert.auxiliary import AuxiliaryNetworks
from harness.alert.features import BACKBONE, FEATURE_SETS, PICTURE, SECOND_LOOK
from harness.alert.model import Alert
from harness.alert.reliability import RELIABILITY
from harness.core.errors import InputError
from harness.fitting.auxiliary_training import train_auxiliary
from harness.fitting.cross_validation import check_enough, fit
from harness.fitting.empty_views import LEAST_EMPTY_SHARE, empty_views
from harness.fitting.evidence import Evidence
from harness.fitting.features import Observed, Probe, observe
from harness.fitting.goal import BEST_FEATURES, AlertGoal
from harness.fitting.judging import figures, shortcoming
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.plan import Plan, failure_meaning
from harness.runner.samples import Sample, episodes_in, samples_of, split, thinned
from harness.training.examples import ClassIndex

FITTING_SUITE = "builtin:alert-fitting"
MOST_PICTURES = 18_000
_AUXILIARY_AND_REST = (2 / 3, 1 / 3)
# With fewer, the auxiliary networks would take frames that the classifiers need.
_AUXILIARY_FRAMES, _AUXILIARY_EPISODES = 9000, 1000


def at_operating_point(network: Network, scoring: Scoring) -> Network:
    return replace(network, confidence=failure_meaning(network, scoring).confidence)


class FeatureChoice(NamedTuple):
    """The feature sets that a network's alert has in any case, and those that must earn a place."""

    required: Sequence[str]
    optional: Sequence[str]

    @classmethod
    def of(cls, goal: AlertGoal, network: Network, with_auxiliary: bool) -> "FeatureChoice":
        if goal.features != BEST_FEATURES:
            return cls(goal.feature_sets, ())
        if with_auxiliary:  # which see what the backbone does, and more
            return cls([RELIABILITY], [SECOND_LOOK, PICTURE])
        has_backbone = network.card.features if network.card else not network.run_key
        return cls([RELIABILITY], [PICTURE, BACKBONE] if has_backbone else [PICTURE])

    def probes(
        self, network: Network, auxiliary: AuxiliaryNetworks | None = None
    ) -> dict[str, Probe]:
        names = (name for name in (*self.required, *self.optional) if name != RELIABILITY)
        return {name: Probe(FEATURE_SETS[name], network.name, auxiliary) for name in names}


class Outcome(NamedTuple):
    alert: Alert
    shortcoming: str | None  # why it should not be installed
    notes: list[str]


@dataclass(frozen=True)
class _Fitter:
    samples: Sequence[Sample]
    scoring: Scoring
    goal: AlertGoal
    pipeline: Pipeline
    auxiliary_episodes: set[str]

    def _empty_views(
        self, observed: Observed, network: Network, scoring: Scoring, probes: dict[str, Probe]
    ) -> Evidence | None:
        class_index = ClassIndex(network.classes, scoring)
        if not (views := empty_views(self.samples, observed.tables.facts, class_index)):
            return None
        seen = observe(views, [network], probes, self.pipeline, "Empty views")
        return Evidence.of(seen, network, scoring, seen.features)[0]

    def fit(
        self,
        observed: Observed,
        network: Network,
        choice: FeatureChoice,
        auxiliary: AuxiliaryNetworks | None,
    ) -> Outcome:
        probes, notes = choice.probes(network, auxiliary), []
        scores = observed.evaluate(network, self.scoring).frame_score
        scoring = self.goal.scoring(self.scoring, scores, network.name)
        blocks = {name: observed.features[network.name, name] for name in probes}
        evidence, evaluation = Evidence.of(observed, network, scoring, blocks)
        check_enough(network.name, evaluation, evidence.stretch)
        empty_share = np.mean((evaluation.hits + evaluation.missed == 0)[evaluation.labelled])
        lacks_empty = scoring.frame_score != "coco" and empty_share < LEAST_EMPTY_SHARE
        if lacks_empty and (empty := self._empty_views(observed, network, scoring, probes)):
            evidence = evidence.followed_by(empty)
            notes.append(
                f"{network.name}: nearly all of these frames hold an object, so the alert also "
                f"learnt from {len(empty.failure):,} pictures of empty views cut from them. The "
                "figures leave those out. Real frames with nothing in them would teach it more."
            )
        fitted = fit(evidence, evaluation, *choice, self.pipeline.job.seed)
        output = fitted.held_out[: len(scores)]
        threshold = self.goal.threshold(evaluation.failure, output)
        evaluation = observed.evaluate(network, scoring, output, threshold)
        auxiliary = auxiliary if SECOND_LOOK in fitted.features else None
        alert = Alert(
            network.fingerprint,
            failure_meaning(network, scoring),
            "+".join(fitted.features),
            fitted.classifier,
            threshold,
            frozenset(
                episodes_in(self.samples) | (self.auxiliary_episodes if auxiliary else set())
            ),
            figures(evaluation, evidence, threshold, self.goal),
            auxiliary,
            fitted.boxes,
        )
        return Outcome(alert, shortcoming(evaluation, evidence, fitted.held_out, self.goal), notes)


def _outcomes(
    fitter: _Fitter, networks: Sequence[Network], auxiliaries: Sequence[AuxiliaryNetworks | None]
) -> Iterator[Outcome]:
    each = [
        (network, FeatureChoice.of(fitter.goal, network, auxiliary is not None), auxiliary)
        for network, auxiliary in zip(networks, auxiliaries, strict=True)
    ]
    probes = {
        (network.name, name): probe
        for network, choice, auxiliary in each
        for name, probe in choice.probes(network, auxiliary).items()
    }
    observed = observe(fitter.samples, networks, probes, fitter.pipeline)
    for done, own in enumerate(each):
        fitter.pipeline.progress("Fitting", done, len(networks))
        yield fitter.fit(observed, *own)
    fitter.pipeline.progress("Fitting", len(networks), len(networks))


def fit_alerts(plan: Plan, goal: AlertGoal, pipeline: Pipeline) -> Iterator[Outcome]:
    """One for each of the plan's networks."""
    scoring, seed = plan.scoring, plan.job.seed
    networks = [at_operating_point(one, scoring) for one in plan.networks]
    samples = samples_of(plan.sources, plan.variants, pipeline)
    on_all = _Fitter(thinned(samples, MOST_PICTURES, seed), scoring, goal, pipeline, set())
    frames = sum(len(one.places) for one in samples)
    is_plenty = frames >= _AUXILIARY_FRAMES and len(episodes_in(samples)) >= _AUXILIARY_EPISODES
    if not (is_plenty if goal.features == BEST_FEATURES else SECOND_LOOK in goal.feature_sets):
        yield from _outcomes(on_all, networks, [None] * len(networks))
        return
    for_auxiliary, rest = split(samples, _AUXILIARY_AND_REST, seed)
    if not (for_auxiliary and rest):
        raise InputError("too little to train the auxiliary networks on. Leave out --features.")
    by_name = train_auxiliary(for_auxiliary, networks, scoring, pipeline)
    auxiliaries = [by_name[one.name] for one in networks]
    rest = thinned(rest, MOST_PICTURES, seed)
    on_rest = replace(on_all, samples=rest, auxiliary_episodes=episodes_in(for_auxiliary))
    for network, outcome in zip(networks, _outcomes(on_rest, networks, auxiliaries), strict=True):
        # Auxiliary networks that did not help give their frames back.
        yield from [outcome] if outcome.alert.auxiliary else _outcomes(on_all, [network], [None])
