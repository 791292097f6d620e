"""Carries a study out: trains the detectors, fits every feature set, and tests each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from harness.core.boxes import Array
from harness.core.files import safe_name
from harness.fitting.alerts import FeatureChoice, at_operating_point
from harness.fitting.cross_validation import Fitted, check_enough, fit
from harness.fitting.evidence import Evidence
from harness.fitting.features import Observed, Probe, observe
from harness.metrics.alerts import break_even
from harness.metrics.evaluation import Evaluation
from harness.networks.model_files import with_every_layer
from harness.networks.network import Network
from harness.networks.saved_rcnn import SavedRcnn
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample
from harness.study import features
from harness.study.design import BACKBONES, Design, Domain, shared_classes
from harness.training.examples import ClassIndex
from harness.training.rcnn_data import RcnnData


@dataclass(frozen=True)
class Experiment:
    """The paper's A/B/C, and the test frames as each feature set's alert judged them."""

    trained_on: str
    tested_on: str
    detector: str
    samples: Sequence[Sample]
    evaluations: dict[str, Evaluation]
    ours: str  # the feature set that `eyechart alert fit` chose

    @property
    def name(self) -> str:
        return f"{self.trained_on}/{self.tested_on}/{self.detector}"

    @property
    def similar(self) -> bool:
        return self.trained_on == self.tested_on


class _Experimenter:
    def __init__(self, design: Design, pipeline: Pipeline) -> None:
        self.design, self.pipeline, self.progress = design, pipeline, pipeline.progress
        self.of_pictures = cache(self._of_pictures)

    def _of_pictures(self, domain: str, parts: tuple[str, ...], depth: int) -> dict[str, Array]:
        """These need no detector, so every setting shares them."""
        describers = {features.IMAGE_STATISTICS: features.image_statistics} | {
            name: partial(features.external, depth, weights)
            for name, weights in self.design.external.get(depth, {}).items()
        }
        (samples,) = (one.frames(parts) for one in self.design.domains if one.name == domain)
        observed = observe(
            samples, [], {name: Probe(one) for name, one in describers.items()}, self.pipeline
        )
        return dict(observed.features)

    def detectors(self, domain: Domain, folder: Path) -> Iterator[tuple[str, int, Network]]:
        """Each one's name in the tables, and the depth of the external ResNets that go with it."""
        design = self.design
        for network in design.networks:
            yield network.name, BACKBONES[0], network
        if design.backbones:
            class_index = ClassIndex(
                shared_classes(*design.domains, design.scoring), design.scoring
            )
            size = design.size or domain.half_size
            data = RcnnData.of(domain.training, class_index, size, self.pipeline)
        for depth in design.backbones:
            home = folder / f"{safe_name(domain.name)}-{depth}"
            path = data.train(depth, home, design.steps, design.seed, None, self.progress)
            yield str(depth), depth, Network.of_rcnn(SavedRcnn.read(path))

    def settings(
        self, home: Domain, name: str, depth: int, network: Network
    ) -> Iterator[Experiment]:
        # A network that was given needs no frames to train on, so its alerts get them.
        is_given = any(network is one for one in self.design.networks)
        fitting, testing = (
            (("training",), ("evaluation", "testing"))
            if is_given
            else (("evaluation",), ("testing",))
        )
        design, network = self.design, at_operating_point(network, self.design.scoring)
        ours = FeatureChoice.of(design.goal, network, with_auxiliary=False)
        probes = {name: Probe(one, network.name) for name, one in features.OF_DETECTOR.items()}
        probes |= ours.probes(network)
        networks = [network]
        if tapped := with_every_layer(network):
            networks.append(replace(tapped, name=f"{network.name}, every layer"))
            probes["layer"] = probes["layer"]._replace(network=networks[1].name)

        def look(domain: Domain, parts: tuple[str, ...]) -> tuple[Observed, dict[str, Array]]:
            observed = observe(domain.frames(parts), networks, probes, self.pipeline)
            return observed, {**observed.features, **self.of_pictures(domain.name, parts, depth)}

        observed, values = look(home, fitting)
        scores = observed.evaluate(network, design.scoring).frame_score
        scoring = design.goal.scoring(design.scoring, scores, network.name)
        evidence, evaluation = Evidence.of(observed, network, scoring, values)
        check_enough(network.name, evaluation, evidence.stretch)
        fitted: dict[str, Fitted] = {}
        for done, feature in enumerate(wanted := [n for n in features.IN_ORDER if n in values]):
            self.progress("Fitting", done, len(wanted))
            fitted[feature] = fit(evidence, evaluation, [feature], (), design.seed)
        fitted[features.OURS] = fit(evidence, evaluation, *ours, design.seed)
        self.progress("Fitting", len(wanted), len(wanted))

        threshold = break_even()
        for domain in design.domains:
            observed, values = look(domain, testing)
            evidence, _ = Evidence.of(observed, network, scoring, values)
            evaluations = {
                feature: observed.evaluate(network, scoring, one.forecast(evidence), threshold)
                for feature, one in fitted.items()
            }
            chosen = "+".join(fitted[features.OURS].features)
            yield Experiment(
                home.name, domain.name, name, domain.frames(testing), evaluations, chosen
            )


def run_experiments(design: Design, folder: Path, pipeline: Pipeline) -> list[Experiment]:
    """Trained detectors go into `folder`, where a repeated study finds them."""
    study = _Experimenter(design, pipeline)
    return [
        setting
        for domain in design.domains
        for detector in study.detectors(domain, folder)
        for setting in study.settings(domain, *detector)
    ]
