"""Notices results that say more about how a network was set up than about the network."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from harness.conditions.catalog import Condition
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.inference.card import Preprocessing
from harness.metrics.matching import MATCH_IOU, OVERLAPS
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.job import SELF
from harness.runner.pipeline import Pipeline
from harness.runner.plan import Plan
from harness.runner.tasks import swap_red_and_blue
from harness.runner.units import Unit, UnitResult

_MOST_FRAMES = 2000
_SURE = 0.3  # the confidence from which a box's name is taken as meant
_LEAST_OF_A_CLASS, _LEAST_ALONE = 3, 10
_CONSISTENT = 0.7
_COLOUR_CLIPS = 8
_LEAST_Z = 2.5
# A few toys may happen to look better in swapped colours; many classes at once do not.
_MANY_CLASSES, _LEAST_GAIN_OF_MANY, _LEAST_GAIN_OF_FEW = 8, 0.01, 0.08
_LEAST_CUT = 0.02
_NEXT_TO_NOTHING = 0.05  # of the objects
_SOME, _FAINT = 0.15, 0.25  # a network that finds this share at this confidence is set up rightly

Finished = Sequence[tuple[Unit, UnitResult]]


_SWAPPED = Variant(
    Condition("red_blue_swapped", "camera", swap_red_and_blue, (1, 1, 1, 1, 1), ""), 1
)
_RESIZES = {"stretch": "stretched", "crop": "cropped"}


def _scaling(spec: Preprocessing) -> str:
    if spec.mean is None or spec.std is None:
        return "pixel values unscaled"
    mean, std = (", ".join(f"{one:g}" for one in values) for values in (spec.mean, spec.std))
    return f"pixels scaled with mean {mean} and std {std}"


def assumptions(network: Network) -> str:
    """What was assumed, and what to try, as sentences for a note."""
    card = network.card
    if card is None:
        return (
            "Its detect() is given an RGB uint8 image, and must return boxes as x1, y1, x2, y2 in "
            "that image's pixels, with labels that are indices into `classes`. Check each of these."
        )
    frames = "look at its boxes with `eyechart report --frames`"
    if card.rebuild:
        return f"It may never have been trained on pictures like these: {frames}."
    spec, options = card.preprocessing, card.decoding.options
    shown = [f"{key} {value}" for key, value in options.items() if isinstance(value, str | bool)]
    names = ", ".join([name for name in card.classes if name][:3])
    parts = {
        "normalisation": _scaling(spec),
        "channels": f"{spec.channels.upper()} channels",
        "resize": f"images {_RESIZES.get(spec.resize, 'letterboxed')}",
        "size": f"an input of {spec.width}×{spec.height}",
        "decoding": f"`{card.decoding.kind}` outputs"
        + (f" with {', '.join(shown)}" if shown else ""),
        "classes": f"classes that start with {names}",
    }
    sources = {key: f" ({source})" for key, source in network.inferred.items()}
    assumed = "; ".join(text + sources.get(key, "") for key, text in parts.items())
    return (
        f"It was run with {assumed}. In a card, try another `preprocessing.mean` and `std` (0 and "
        "255, 127.5 and 127.5, or 0 and 1), `preprocessing.channels` or `decoding.options`. Check "
        f"that the labels are this model's own, and {frames}."
    )


class _FrameOverlaps(NamedTuple):
    """One frame's objects, of the classes that a network knows, and what it found there."""

    labels: Array  # places in the network's classes
    overlaps: Array  # objects × detections: whether they are the same box
    confidences: Array
    found_labels: Array

    @property
    def strengths(self) -> Array:
        """For each object, the confidence of the best detection that has its place and name."""
        right = self.overlaps & (self.labels[:, None] == self.found_labels)
        return np.asarray((right * self.confidences).max(axis=1, initial=0))


def _overlaps(
    network: Network, scoring: Scoring, done: Finished, variant: Variant
) -> Iterator[_FrameOverlaps]:
    keys = [scoring.key(name or "") for name in network.classes]
    place_of = {key: keys.index(key) for key in keys if key}
    first_alike = np.array([place_of.get(key, -1) for key in keys])

    for unit, result in done:
        if variant not in unit.variants or network.name not in result.outputs:
            continue
        detections = result.outputs[network.name].detections
        for row, facts in enumerate(result.facts, unit.variants.index(variant) * len(unit.clip)):
            known = (box for box in facts.info.truth if scoring.key(box.label) in place_of)
            if objects := [box for box in known if not box.ignore]:
                found = detections.where(detections.frames == row)
                boxes = np.array([box[1:5] for box in objects])
                yield _FrameOverlaps(
                    np.array([place_of[scoring.key(box.label)] for box in objects]),
                    OVERLAPS[network.matching](found.boxes[None], boxes[:, None]) >= MATCH_IOU,
                    found.confidences,
                    first_alike[found.labels],
                )


def _shifted_labels(network: Network, frames: Sequence[_FrameOverlaps]) -> Iterator[str]:
    called: dict[int, Counter[int]] = defaultdict(Counter)
    for frame in frames:
        weights = frame.overlaps * frame.confidences
        for label, row in zip(frame.labels.tolist(), weights, strict=True):
            if row.max(initial=0) >= _SURE:
                called[label][int(frame.found_labels[row.argmax()])] += 1
    common = {label: names for label, names in called.items() if names.total() >= _LEAST_OF_A_CLASS}
    wrong = {
        label: name
        for label, names in sorted(common.items(), key=lambda entry: -entry[1].total())
        for name, times in names.most_common(1)
        if name != label and times >= _CONSISTENT * names.total()
    }
    # One pair of look-alikes is a weak network; most classes misnamed is a wrong list.
    if 2 * len(wrong) <= len(common) or (
        len(wrong) == 1 and common[next(iter(wrong))].total() < _LEAST_ALONE
    ):
        return
    shift, times = Counter(name - label for label, name in wrong.items()).most_common(1)[0]
    examples = ", ".join(
        f"{network.classes[label]} is called {network.classes[name]}"
        for label, name in list(wrong.items())[:3]
    )
    if 2 * times > len(wrong):
        fault = f"shifted by {abs(shift)}"
        remedy = "Remove placeholder rows from" if shift < 0 else "Add ??? rows at"
        remedy += " the top of its label file, or look for a missing row"
    else:
        fault, remedy = "shifted or out of order", "List them in the order it was trained with"
    yield (
        f"{network.name}: its labels look {fault}. Boxes are in the right places, but "
        f"{examples}. {remedy}."
    )


def _next_to_nothing(
    network: Network, scoring: Scoring, frames: Sequence[_FrameOverlaps]
) -> Iterator[str]:
    scored, confidence = scoring.scored(network.classes), scoring.confidence or network.confidence
    is_scored = np.array([scoring.key(name or "") in scored for name in network.classes])
    strengths = np.concatenate([[], *(one.strengths[is_scored[one.labels]] for one in frames)])
    if not len(strengths) or np.mean(strengths >= np.float32(confidence)) >= _NEXT_TO_NOTHING:
        return
    start = f"{network.name}: finds next to nothing on clean frames"
    if (faint := np.mean(strengths >= _FAINT)) >= _SOME:
        yield (
            f"{start} at confidence {confidence:g}, but about {faint:.0%} of the objects at "
            f"{_FAINT}. Try a lower --confidence."
        )
    else:
        yield f"{start}. {assumptions(network)}"


def _box_cap(
    network: Network, frames: Sequence[_FrameOverlaps], confidence: float
) -> Iterator[str]:
    cap, cut = network.most_boxes, []
    for frame in frames:
        if cap and len(frame.confidences) >= cap:
            # Where even the last box is acted on, the next might have been too.
            still_sure = frame.confidences.min() >= confidence
            cut.append(
                int((frame.strengths == 0).sum()) if still_sure else max(0, len(frame.labels) - cap)
            )
    objects = sum(len(frame.labels) for frame in frames)
    if sum(cut) > _LEAST_CUT * objects:
        yield (
            f"{network.name}: its cap of {cap} boxes a frame is cutting recall. In "
            f"{np.count_nonzero(cut)} frames it leaves no room for {sum(cut)} of the {objects} "
            "objects. Raise `decoding.options.max_detections` in a card."
        )


def _swapped_colours(network: Network, scoring: Scoring, trial: Finished) -> Iterator[str]:
    plain, swapped = (
        [frame.strengths for frame in _overlaps(network, scoring, trial, variant)]
        for variant in (Variant(), _SWAPPED)
    )
    if not plain:
        return
    gains = np.array(
        [after.sum() - before.sum() for before, after in zip(plain, swapped, strict=True)]
    )
    before, after = np.concatenate(plain).mean(), np.concatenate(swapped).mean()
    # A sign test over frames, since a few crowded ones would rule a mean.
    is_clear = np.sign(gains).sum() > _LEAST_Z * np.count_nonzero(gains) ** 0.5
    found = {
        label
        for one in _overlaps(network, scoring, trial, _SWAPPED)
        for label in one.labels[one.strengths > 0]
    }
    least = _LEAST_GAIN_OF_MANY if len(found) >= _MANY_CLASSES else _LEAST_GAIN_OF_FEW
    if is_clear and after - before > least:
        other = "rgb" if network.card and network.card.preprocessing.channels == "bgr" else "bgr"
        remedy = (
            f'Set `preprocessing.channels` to "{other}" in its card'
            if network.card
            else "detect() is given RGB"
        )
        yield (
            f"{network.name}: its colour channels look swapped. "
            "With red and blue exchanged, its mean "
            f"confidence in the objects of {len(plain)} frames rises from {before:.2f} to "
            f"{after:.2f}. "
            f"{remedy}, unless the images were saved as BGR."
        )


def _colour_trial(done: Finished, networks: Sequence[Network], pipeline: Pipeline) -> Finished:
    """A few labelled clips again, as they are and with red and blue exchanged."""
    clips: dict[int, Unit] = {}
    for unit, result in done:
        # A network that was trained here has the simulator's channel order.
        simulated = result.facts[0].has_depth
        doubtful = tuple(
            one for one in networks if not (simulated and one.card and one.card.rebuild)
        )
        if doubtful and any(one.info.truth for one in result.facts):
            clips[id(unit.clip)] = replace(
                unit, variants=(Variant(), _SWAPPED), networks=doubtful, hook=None
            )
    units = list(clips.values())[:: -(-len(clips) // _COLOUR_CLIPS) or 1]
    # A network that fails only on swapped colours is not broken.
    return list(zip(units, replace(pipeline, broken={}).run(units), strict=True))


def diagnose(
    plan: Plan, pipeline: Pipeline, units: Sequence[Unit], results: Sequence[UnitResult]
) -> Iterator[str]:
    if plan.job.reference == SELF:  # a wrong set-up is then in the labels too
        return
    networks = [one for one in plan.networks if one.name not in pipeline.broken]
    scoring, done = plan.scoring, list(zip(units, results, strict=True))
    trial = _colour_trial(done, networks, pipeline)
    for network in networks:
        frames = list(islice(_overlaps(network, scoring, done, plan.all_variants[0]), _MOST_FRAMES))
        labels = list(_shifted_labels(network, frames))
        colours = list(_swapped_colours(network, scoring, trial))
        # Classes told apart by colour raise both doubts. If swapping mends the names, that was it.
        still_misnamed = any(
            _shifted_labels(network, list(_overlaps(network, scoring, trial, _SWAPPED)))
        )
        yield from labels if labels and (still_misnamed or not colours) else colours
        if not (labels or colours) and plan.all_variants[0] == Variant():
            yield from _next_to_nothing(network, scoring, frames)
        yield from _box_cap(network, frames, scoring.confidence or network.confidence)
