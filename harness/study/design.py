"""What a study compares: two domains, each split 60/20/20, and the detectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.conditions.variants import Variant, parse_conditions
from harness.errors import InputError
from harness.networks.network import Network
from harness.runner.aim import Aim
from harness.runner.samples import Sample, samples_of, split, with_fewer_variants
from harness.scenes.sources import open_all
from harness.scoring.settings import Scoring
from harness.training.recipe import RCNN_STEPS

DEFAULT_DOMAINS = ("daylight", "dusk")
BACKBONES = (18, 50)
_SHARES = (0.6, 0.2, 0.2)
_LEAST_EPISODES = 25


@dataclass(frozen=True)
class Domain:
    name: str
    classes: tuple[str, ...]
    training: list[Sample]  # the detector's
    evaluation: list[Sample]  # the alert's training and calibration
    testing: list[Sample]

    @classmethod
    def open(
        cls,
        source: str | Path,
        images: Path | None,
        variants: tuple[Variant, ...] | None,
        seed: int,
        workers: int,
    ) -> "Domain":
        """Like a data set, it has each frame once: under one of its source's conditions."""
        sources = open_all([source], images)
        own = {one.name: variants or parse_conditions(one.conditions) for one in sources}
        samples = with_fewer_variants(samples_of(sources, own, workers), 0, seed)
        classes = tuple(dict.fromkeys(name for one in sources for name in one.classes))
        name = sources[0].name if len(sources) == 1 else Path(source).stem
        domain = cls(name, classes, *split(samples, _SHARES, seed))
        if len(domain.episodes) < _LEAST_EPISODES:
            raise InputError(
                f"{source}: {len(domain.episodes)} episodes or photos are too few to split three "
                f"ways. A study needs {_LEAST_EPISODES} at the least, and tells little under 1,000."
            )
        return domain

    @property
    def episodes(self) -> set[str]:
        samples = (*self.training, *self.evaluation, *self.testing)
        return {key for sample in samples for key in sample.episodes}


def distinct(a: Domain, b: Domain) -> tuple[Domain, Domain]:
    if shared := a.episodes & b.episodes:
        raise InputError(
            f"{a.name} and {b.name} share {len(shared)} episodes or photos, so an alert would be "
            "tested on what it was fitted on. Give two sources with nothing in common."
        )
    if a.name == b.name:
        return replace(a, name=f"{a.name}-a"), replace(b, name=f"{b.name}-b")
    return a, b


def shared_classes(a: Domain, b: Domain, scoring: Scoring) -> tuple[str, ...]:
    ours, theirs = scoring.scored(a.classes), scoring.scored(b.classes)
    shared = tuple(name for key, name in ours.items() if key in theirs)
    if not shared:
        raise InputError(
            f"{a.name} has {', '.join(a.classes)}, and {b.name} has {', '.join(b.classes)}. "
            "They need a scored class in common: rename one with --map."
        )
    return shared


@dataclass(frozen=True)
class Design:
    domains: tuple[Domain, Domain]
    scoring: Scoring
    aim: Aim
    backbones: Sequence[int] = BACKBONES  # a Faster R-CNN of each is trained on each domain
    networks: Sequence[Network] = ()  # used as they are
    external: Mapping[int, Mapping[str, str | None]] = field(default_factory=dict)  # ResNet weights
    steps: int = RCNN_STEPS
    size: tuple[int, int] = (320, 240)
    seed: int = 0
    workers: int = 1
