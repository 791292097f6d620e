"""Labels unlabelled frames with a network's confident detections on their clean form."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.conditions.variants import Variant
from harness.core.boxes import FAINTEST_SHARE
from harness.core.errors import InputError
from harness.core.frames import Clip, Truth
from harness.core.progress import Progress
from harness.networks.network import Network
from harness.runner.job import SELF
from harness.runner.pipeline import Pipeline, temporary_pipeline
from harness.runner.plan import Plan
from harness.runner.units import Unit, UnitResult
from harness.sources.labelled_clip import LabelledClip
from harness.store.manifest import ReferenceRecord

# A detection is a label from this far along the way from the network's usual threshold to 1.
# Boxes near the threshold come and go with any change of the pixels, which is no loss.
# A fainter one is an ignore region.
_SURE, _SURE_OF_ITSELF = 0.25, 0.15


def reference_record(plan: Plan) -> ReferenceRecord | None:
    unlabelled = tuple(source.name for source in plan.sources if not source.labelled)
    if plan.job.reference is None:
        return None
    if (one := plan.reference) is None:
        return ReferenceRecord(name=SELF, fingerprint=None, scenarios=unlabelled)
    return ReferenceRecord(
        name=one.name, fingerprint=one.fingerprint, scenarios=unlabelled, confidence=one.confidence
    )


def _labels(plan: Plan, network: Network, result: UnitResult) -> Iterator[tuple[int, Truth]]:
    """Each with its frame. They go by the card's threshold, so --confidence does not move them."""
    found = result.outputs[network.name].detections.above(FAINTEST_SHARE * network.confidence)
    margin, owner = (_SURE, "") if plan.reference else (_SURE_OF_ITSELF, network.name)
    sure = network.confidence + margin * (1 - network.confidence)
    columns = (found.frames, found.labels, found.boxes, found.confidences)
    for frame, label, box, confidence in zip(*(one.tolist() for one in columns), strict=True):
        if name := network.classes[label]:
            made = Truth(name, *box)._replace(label_confidence=confidence, labelled_for=owner)
            yield frame, made._replace(ignore=True, covers=name) if confidence < sure else made


def _labelled(plan: Plan, clip: Clip, networks: Sequence[Network], result: UnitResult) -> Clip:
    truths: list[list[Truth]] = [[] for _ in range(len(clip))]
    for network in networks:
        if network.name in result.outputs:
            scored = {name for name in network.classes if name and plan.scoring.scored([name])}
            for frame, label in _labels(plan, network, result):
                truths[frame] += [label] * (label.label in scored)
    return LabelledClip(clip, tuple(map(tuple, truths)))


def with_reference_labels(plan: Plan, pipeline: Pipeline) -> Plan:
    """The same plan, in which every source has labels if the job names a reference."""
    clips = [clip for source in plan.sources if not source.labelled for clip in source.clips]
    if plan.job.reference is None or not clips:
        return plan
    networks = tuple(plan.networks)
    if reference := plan.reference:
        # Its failure is not that of a network under test that has the same name.
        networks, pipeline = (reference,), replace(pipeline, broken={})
    results = pipeline.run([Unit(clip, (Variant(),), networks) for clip in clips], "Labels")
    labelled = {}
    for clip, result in zip(clips, results, strict=True):
        if reference and pipeline.broken:
            raise InputError(f"--reference {reference.name}: {pipeline.broken[reference.name]}")
        labelled[id(clip)] = _labelled(plan, clip, networks, result)
    classes = tuple(dict.fromkeys(name for one in networks for name in one.classes if name))
    sources = [
        one
        if one.labelled
        else replace(
            one, classes=classes, clips=[labelled[id(clip)] for clip in one.clips], labelled=True
        )
        for one in plan.sources
    ]
    return replace(plan, sources=sources)


def labelled_first(plan: Plan, progress: Progress) -> Plan:
    """For work that has no pipeline yet, or one that does not use the shared cache."""
    if plan.job.reference is None:
        return plan
    with temporary_pipeline(plan.job, progress, plan.runs_user_code, False) as pipeline:
        return with_reference_labels(plan, pipeline)
