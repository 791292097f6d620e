"""What a study compares: two domains, each split 60/20/20, and the detectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.conditions.variants import Variant
from harness.core.errors import InputError
from harness.core.frames import files_of
from harness.fitting.goal import AlertGoal
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample, each_frame_once, episodes_in, split
from harness.sources.catalog import open_all
from harness.training.recipe import RCNN_STEPS

DEFAULT_DOMAINS = ("builtin:daylight", "builtin:dusk")
BACKBONES = (18, 50)
_SHARES = (0.6, 0.2, 0.2)
_LEAST_EPISODES = 35
_LONGEST_SIDE = 640


@dataclass(frozen=True)
class Domain:
    name: str
    classes: tuple[str, ...]
    files: list[Path]
    training: list[Sample]  # the detector's
    evaluation: list[Sample]  # the alert's training and calibration
    testing: list[Sample]

    @classmethod
    def open(
        cls,
        source: str | Path,
        images: Path | None,
        variants: tuple[Variant, ...] | None,
        pipeline: Pipeline,
        images_option: str,
    ) -> "Domain":
        """Like a data set, it has each frame once: under one of its source's conditions."""
        sources = open_all([source], images, images_option)
        samples = each_frame_once(sources, variants, pipeline)
        classes = tuple(dict.fromkeys(name for one in sources for name in one.classes))
        name = sources[0].name if len(sources) == 1 else Path(source).stem
        domain = cls(name, classes, files_of(sources), *split(samples, _SHARES, pipeline.job.seed))
        if len(domain.episodes) < _LEAST_EPISODES:
            raise InputError(
                f"{source}: {len(domain.episodes)} episodes or photos are too few to split three "
                f"ways. A study needs {_LEAST_EPISODES} at the least, and tells little under 1,000."
            )
        return domain

    def frames(self, parts: Sequence[str]) -> list[Sample]:
        return [sample for part in parts for sample in getattr(self, part)]

    @property
    def half_size(self) -> tuple[int, int]:
        (frame,) = self.training[0].clip.frames([0])
        height, width, _ = frame.image.shape
        scale = min(0.5, _LONGEST_SIDE / max(width, height))
        return round(scale * width), round(scale * height)

    @property
    def episodes(self) -> set[str]:
        return episodes_in([*self.training, *self.evaluation, *self.testing])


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
    if not shared or len(shared) < len({*map(scoring.key, scoring.classes)}):
        raise InputError(
            f"{a.name} has {', '.join(a.classes)}, and {b.name} has {', '.join(b.classes)}. "
            "Both need each of --classes, and one class at least: pair names with --map."
        )
    return shared


@dataclass(frozen=True)
class Design:
    domains: tuple[Domain, Domain]
    scoring: Scoring
    goal: AlertGoal
    backbones: Sequence[int] = BACKBONES  # a Faster R-CNN of each is trained on each domain
    networks: Sequence[Network] = ()  # used as they are
    external: Mapping[int, Mapping[str, str | None]] = field(default_factory=dict)  # ResNet weights
    steps: int = RCNN_STEPS
    size: tuple[int, int] | None = None  # by default, half that of the training frames
    seed: int = 0
