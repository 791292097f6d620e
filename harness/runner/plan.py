"""Settles what a run will do, and finds every mistake that can be found before it starts."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harness.alert.model import Alert, FailureMeaning
from harness.conditions.custom import CustomCondition
from harness.conditions.variants import (
    Variant,
    default_variants,
    in_order,
    parse_conditions,
    with_functions_loaded,
)
from harness.core.boxes import LOWEST_CONFIDENCE
from harness.core.errors import InputError
from harness.core.frames import Clip, Source, as_text, files_of
from harness.metrics.matching import MATCH_IOU
from harness.metrics.scoring import Known, Scoring, check_classes
from harness.networks.catalog import (
    BUILTIN,
    DEFAULT_NETWORKS,
    load_networks,
    load_reference,
    path_origin,
)
from harness.networks.network import Network
from harness.runner.dask.connecting import check_address
from harness.runner.job import SELF, Job
from harness.runner.samples import sampled, whole_clip
from harness.runner.tasks import custom_pixels
from harness.runner.units import Hook, Unit
from harness.sources.catalog import open_all
from harness.sources.scenarios.simulated import SimulatedClip, episodes_of

_UNITS_PER_WORKER = 4
_LEAST_VARIANTS = 4
_AGAINST_ITSELF = ["all:3"]


def uses_custom(variants: Sequence[Variant]) -> bool:
    return any(isinstance(one.condition, CustomCondition) for one in variants)


@dataclass(frozen=True)
class Plan:
    job: Job
    scoring: Scoring
    sources: list[Source]
    variants: dict[str, tuple[Variant, ...]]  # by source
    networks: list[Network]
    notes: list[str]
    reference: Network | None = None  # None also where each network is its own
    latency_seconds: float = 2  # for each network, beyond the fewest rounds

    @property
    def clips(self) -> list[Clip]:
        return [clip for source in self.sources for clip in source.clips]

    @property
    def _all_networks(self) -> list[Network]:
        return [*self.networks, *filter(None, [self.reference])]

    @property
    def all_variants(self) -> tuple[Variant, ...]:
        return in_order(variant for own in self.variants.values() for variant in own)

    @property
    def files(self) -> list[Path]:
        """All that the job reads."""
        of_networks = (file for network in self._all_networks for file in network.files)
        return [*files_of(self.sources), *of_networks, *self.job.alerts]

    @property
    def runs_user_code(self) -> bool:
        return uses_custom(self.all_variants) or any(one.run_key for one in self._all_networks)

    @property
    def renders(self) -> bool:
        return any(isinstance(whole_clip(clip), SimulatedClip) for clip in self.clips)

    def units(self, workers: int) -> list[Unit]:
        """A clip is one unit, or where there are few clips, several that share its variants."""
        shares = math.ceil(_UNITS_PER_WORKER * workers / len(self.clips))
        hook = None
        if uses_custom(self.all_variants):
            hook = Hook(custom_pixels, keeps_detections=True).keyed()
        units, networks = [], tuple(self.networks)
        for source in self.sources:
            variants = self.variants[source.name]
            parts = max(1, min(shares, len(variants) // _LEAST_VARIANTS))
            units += [
                Unit(clip, variants[part::parts], networks, self.job.seed, hook)
                for clip in source.clips
                for part in range(parts)
            ]
        return units


def portable(path: str | Path) -> str:
    """Relative to the working folder where it lies inside, so that a result set can be shared."""
    inside = Path(path).is_relative_to(Path.cwd())
    return as_text(Path(path).relative_to(Path.cwd()).as_posix() if inside else str(path))


def stored_origin(network: Network) -> str:
    """What leads back to the network from the working folder. A path stays a path."""
    is_absolute = Path(network.origin).is_absolute()
    return path_origin(Path(portable(network.origin))) if is_absolute else as_text(network.origin)


def failure_meaning(network: Network, scoring: Scoring) -> FailureMeaning:
    confidence = network.confidence if scoring.confidence is None else scoring.confidence
    scored = scoring.scored(network.classes)
    # By their own names, so that renaming a class changes nothing.
    names = (name for name in network.classes if name and scoring.key(name) in scored)
    classes = tuple(sorted({scoring.own_key(name) for name in names}))
    return FailureMeaning(
        confidence,
        network.nms_iou,
        MATCH_IOU,
        scoring.frame_score,
        scoring.failure_threshold,
        classes,
    )


def _refit_command(network: Network, job: Job) -> str:
    scoring, plain = job.scoring, Scoring()
    origin = network.origin.removeprefix(BUILTIN) or network.name
    words = ["eyechart", "alert", "fit", "--network", origin]
    words += ["--labels", str(network.labels)] if network.labels else []
    for name in ("confidence", "frame_score", "failure_threshold"):
        if getattr(scoring, name) != getattr(plain, name):
            words += [f"--{name.replace('_', '-')}", str(getattr(scoring, name))]
    words += ["--reference", job.reference] if isinstance(job.reference, str) else []
    words += ["--classes", ",".join(scoring.classes)] if scoring.classes else []
    words += [word for old, new in scoring.class_map.items() for word in ("--map", f"{old}={new}")]
    return f"`{shlex.join(words)} --out alerts`, and run with the --alert that it prints"


def with_chosen_alerts(networks: list[Network], files: Sequence[Path]) -> list[Network]:
    for path in files:
        alert = Alert.read(path)
        if not any(network.fingerprint == alert.network for network in networks):
            raise InputError(
                f"{path}: this alert was fitted for another network. "
                "Fit one with `eyechart alert fit`."
            )
        networks = [
            replace(one, alert=alert) if one.fingerprint == alert.network else one
            for one in networks
        ]
    return networks


def _unfit(network: Network, scoring: Scoring) -> str | None:
    """Why the network's alert cannot be used here."""
    if network.alert is None:
        return None
    if network.alert.network != network.fingerprint:
        return "its alert was fitted for another network"
    fitted, wanted = asdict(network.alert.meaning), asdict(failure_meaning(network, scoring))
    differing = [f"{name} {value}" for name, value in fitted.items() if value != wanted[name]]
    return f"its alert was fitted with {' and '.join(differing)}" if differing else None


def _networks(job: Job, sources: Sequence[Source], labels: Sequence[Path]) -> list[Network]:
    suggested = [name for source in sources for name in source.networks or DEFAULT_NETWORKS]
    networks = load_networks(
        job.networks or list(dict.fromkeys(suggested)), labels, job.use_alerts, job.input_sizes
    )
    networks = with_chosen_alerts(networks, job.alerts if job.use_alerts else ())
    if not job.networks:
        # Of those that a suite suggests, --classes leaves the ones it concerns.
        networks = [one for one in networks if job.scoring.scored(one.classes)] or networks
    counts = list(dict.fromkeys(job.threads))
    return [
        replace(one, threads=count, name=as_text(one.name) + f"@{count}" * (len(counts) > 1))
        for one in networks
        for count in counts
    ]


def _seen_by(reference: Network, scoring: Scoring, known: Known) -> Scoring:
    """A class that the reference does not know has no labels, so it is not scored."""
    if reference.matching != "box":
        raise InputError(f"--reference {reference.name}: it finds points, and labels need boxes.")
    seen = replace(scoring, classes=()).scored(reference.classes)
    for name in scoring.classes:
        if scoring.key(name) not in seen:
            raise InputError(f"--classes: the reference, {reference.name}, does not know '{name}'.")
    scored = {key: name for own in known.values() for key, name in scoring.scored(own).items()}
    shared = tuple(name for key, name in scored.items() if key in seen)
    return scoring if len(shared) == len(scored) else replace(scoring, classes=shared)


def _variants(source: Source, job: Job) -> tuple[Variant, ...]:
    """On clean frames a network always agrees with itself, which shows nothing."""
    if job.reference == SELF and not source.labelled:
        return parse_conditions(_AGAINST_ITSELF)
    return default_variants(source)


def make_plan(job: Job) -> Plan:
    scoring = job.scoring
    if scoring.confidence is not None and scoring.confidence < LOWEST_CONFIDENCE:
        raise InputError(
            f"--confidence {scoring.confidence:g}: detections are kept only down to "
            f"{LOWEST_CONFIDENCE}."
        )
    if job.scheduler is not None:
        check_address(job.scheduler)
    chosen = parse_conditions(with_functions_loaded(job.conditions)) if job.conditions else None
    sources = [one for one in job.sources if isinstance(one, Source)]
    if job.names or not sources:
        sources += open_all(job.names, job.images)
    notes, reference, labels = [], None, job.labels
    if job.reference not in (None, SELF):
        reference, labels = load_reference(job.reference, job.networks, labels)
    if job.reference is not None and all(source.labelled for source in sources):
        notes.append("--reference was not used, since these frames have labels of their own.")
        job, reference = replace(job, reference=None, labels=labels), None
    networks = _networks(job, sources, labels)
    known = {network.name: network.classes for network in networks}
    labelled: Known = {source.name: source.classes for source in sources if source.labelled}
    if reference:
        labelled = {**labelled, f"the reference {reference.name}": reference.classes}
    scoring = scoring.telling_apart([*known.values(), *labelled.values()])
    check_classes(scoring, known, labelled)
    scoring = _seen_by(reference, scoring, known) if reference else scoring
    episodes = [episode for source in sources for episode in episodes_of(source)[:1]]
    noted = [*episodes, *(clip for source in sources for clip in source.clips)]
    notes += dict.fromkeys(note for one in noted for note in getattr(one, "notes", ()))
    sources = [sampled(source, job.sample, job.seed) for source in sources]
    for place, network in enumerate(networks):
        if not job.use_alerts:
            networks[place] = replace(network, alert=None)
        elif reason := _unfit(network, scoring):
            notes.append(
                f"{network.name}: {reason}, so the alert's columns are empty. "
                f"Refit it with {_refit_command(network, job)}."
            )
            networks[place] = replace(network, alert=None)
    variants = {source.name: chosen or _variants(source, job) for source in sources}
    return Plan(job, scoring, sources, variants, networks, notes, reference)
