"""Slices of the objects: by class, box height, distance and how much of them is visible."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.metrics.evaluation import Evaluation
from harness.metrics.scoring import split_list


class Attribute(NamedTuple):
    column: str  # of `object_table`
    unit: str
    edges: tuple[float, ...]  # between the slices that are shown by default
    wording: str  # around a range, in a sentence
    scale: float = 1  # from the column to the unit


CLASS = "class"
ATTRIBUTES = {
    "height": Attribute("height_px", " px", (20, 40, 80, 160, 320), "{} tall"),
    "distance": Attribute("distance_m", " m", (0.5, 1, 2, 5, 10, 20, 30, 50, 100), "{} away"),
    "visible": Attribute("visible_share", "%", (0.5, 0.75, 0.95), "{} visible", 100),
    "occlusion": Attribute("occlusion", "", (1, 2, 3), "at occlusion level {}"),  # KITTI's
}
_TERM = re.compile(r"(\w+)\s*(<=|>=|<|>|≤|≥)\s*([0-9]*\.?[0-9]+)\s*(\S*)")
_LEAST_OBJECTS, _LEAST_GAP, _LEAST_Z = 10, 0.1, 2.5
_MOST_SHARED = 0.75  # of a slice's misses, with a slice that is already named


class Span(NamedTuple):
    """From `low`, up to but not including `high`."""

    attribute: str
    low: float = -math.inf
    high: float = math.inf

    def holds(self, values: Array) -> Array:
        return np.asarray((values >= self.low) & (values < self.high))

    def __str__(self) -> str:
        _, unit, _, wording, scale = ATTRIBUTES[self.attribute]
        low, high = f"{self.low * scale:g}", f"{self.high * scale:g}{unit}"
        if math.isinf(self.high):
            return wording.format(f"{low}{unit} or more")
        if not unit and self.high - max(self.low, 0) == 1:  # one whole level
            return wording.format(f"{self.high - 1:g}")
        return wording.format(f"under {high}" if math.isinf(self.low) else f"{low} to {high}")


def _span(term: str) -> Span:
    match = _TERM.fullmatch(term)
    if match is None:
        raise InputError(f"slice '{term}': write it like height<80, distance>=5 or visible<50%.")
    name, sign, number, unit = match.groups()
    if (attribute := ATTRIBUTES.get(name.lower())) is None:
        raise InputError(f"slice '{term}': {unknown_name('attribute', name, ATTRIBUTES)}")
    if unit not in ("", attribute.unit.strip()):
        wanted = f"is in {attribute.unit.strip()}" if attribute.unit else "has no unit"
        raise InputError(f"slice '{term}': {name} {wanted}.")
    value = float(number) / (attribute.scale if unit else 1)
    if attribute.scale > 1 and value > 1:
        raise InputError(f"slice '{term}': give a share from 0 to 1, or end it in %.")
    edge = math.nextafter(value, math.inf) if sign in ("<=", "≤", ">") else value
    return Span(name.lower(), high=edge) if sign[0] in "<≤" else Span(name.lower(), low=edge)


class Slice(NamedTuple):
    classes: tuple[str, ...] = ()  # none means all
    spans: tuple[Span, ...] = ()

    @classmethod
    def parse(cls, terms: Sequence[str]) -> "Slice":
        """From class names, and terms such as `height<80`."""
        parts = split_list(terms)
        limits = [part for part in parts if re.search("[<>=≤≥]", part)]
        return cls(tuple(part for part in parts if part not in limits), tuple(map(_span, limits)))

    def __str__(self) -> str:
        spans = " and ".join(map(str, self.spans))
        return f"{', '.join(self.classes) or 'objects'} {spans}".strip()

    def holds(self, objects: pd.DataFrame) -> Array:
        """A mask of the rows of an `object_table`."""
        of_class = objects["label"].isin(self.classes).to_numpy() if self.classes else True
        return np.asarray(self.within_spans(objects) & of_class)

    def within_spans(self, objects: pd.DataFrame) -> Array:
        inside = np.full(len(objects), True)
        for span in self.spans:
            inside &= span.holds(objects[ATTRIBUTES[span.attribute].column].to_numpy())
        return inside


def with_heights(boxes: pd.DataFrame) -> pd.DataFrame:
    return boxes.assign(height_px=boxes["y2"] - boxes["y1"])


def object_table(evaluation: Evaluation, truth: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the matcher's objects: one object, in one frame under one condition."""
    objects, columns = evaluation.matching.truth, [one.column for one in ATTRIBUTES.values()]
    table = with_heights(truth).reindex(columns=columns).take(evaluation.truth_rows)
    return table.reset_index(drop=True).assign(
        label=pd.Categorical.from_codes(objects.labels, pd.Index(evaluation.classes)),
        frame=objects.frames,
        truth_row=evaluation.truth_rows,
        found=evaluation.found_objects,
    )


def usual_slices(objects: pd.DataFrame, by: str) -> Iterator[tuple[str, Slice, Array]]:
    """The name of each slice that holds any of `objects`, the slice, and a mask of those."""
    if by == CLASS:
        for label in objects["label"].unique().sort_values():
            yield label, Slice((label,)), (objects["label"] == label).to_numpy()
        return
    for low, high in pairwise((-math.inf, *ATTRIBUTES[by].edges, math.inf)):
        part = Slice(spans=(Span(by, low, high),))
        if (inside := part.within_spans(objects)).any():
            yield str(part.spans[0]), part, inside


class WeakSlice(NamedTuple):
    slice: Slice
    hits: int
    objects: int
    other_hits: int
    other_objects: int
    is_clear: bool
    in_clean_frames: bool = False  # where there are degraded ones too

    def __str__(self) -> str:
        return (
            f"{self.slice}: {'in clean frames ' if self.in_clean_frames else ''}"
            f"it finds {self.hits:,} of {self.objects:,} "
            f"({self.hits / self.objects:.0%}), against "
            f"{self.other_hits / self.other_objects:.0%} of the other {self.other_objects:,}."
        ) + " With so few objects, that could be chance." * (not self.is_clear)


def _candidates(objects: pd.DataFrame) -> Iterable[tuple[Slice, Array]]:
    """Each class, and for each class and for all, everything on one side of an edge."""
    tails = [
        Slice(spans=(span,))
        for name, attribute in ATTRIBUTES.items()
        if objects[attribute.column].notna().any()
        for edge in attribute.edges
        for span in (Span(name, high=edge), Span(name, low=edge))
    ]
    masks = [tail.within_spans(objects) for tail in tails]
    classes = [one[1:] for one in usual_slices(objects, CLASS) if one[2].sum() >= _LEAST_OBJECTS]
    yield from classes
    for whole, own in [*classes, (Slice(), np.full(len(objects), True))]:
        for tail, inside in zip(tails, masks, strict=True):
            yield Slice(whole.classes, tail.spans), own & inside


def weakest_slices(objects: pd.DataFrame, count: int) -> list[WeakSlice]:
    """Those whose share of objects found is most clearly below that of the rest.

    If none is clearly below, it is the nearest to that.
    """
    # An object that is seen under many conditions is still one piece of evidence.
    by_object = objects.groupby("truth_row")
    objects = by_object.first().assign(found=by_object["found"].sum(), views=by_object.size())
    found, views = objects["found"].to_numpy(), objects["views"].to_numpy()
    scored = []
    for part, inside in _candidates(objects):
        # An object whose distance is not known is neither near nor far.
        known = Slice(spans=tuple(Span(span.attribute) for span in part.spans))
        rest = known.within_spans(objects) & ~inside
        sizes = int(inside.sum()), int(rest.sum())
        if min(sizes) < _LEAST_OBJECTS:
            continue
        hits, seen, other_hits, other_seen = (
            int(counts @ mask) for mask in (inside, rest) for counts in (found, views)
        )
        gap, share = (
            other_hits / other_seen - hits / seen,
            (hits + other_hits) / (seen + other_seen),
        )
        if gap >= _LEAST_GAP:
            z = gap / math.sqrt(share * (1 - share) * (1 / sizes[0] + 1 / sizes[1]))
            weak = WeakSlice(part, hits, seen, other_hits, other_seen, z >= _LEAST_Z)
            scored.append((z, weak, inside))
    chosen: list[tuple[WeakSlice, Array]] = []
    for _, weak, inside in sorted(scored, key=lambda entry: -entry[0]):
        # A worse part of a named slice is news, unless it is only another edge of that attribute.
        repeats = (
            (inside & named).sum() > _MOST_SHARED * max(inside.sum(), named.sum())
            or _same_kind(weak.slice, old.slice)
            for old, named in chosen
        )
        if len(chosen) < count and (weak.is_clear or not chosen) and not any(repeats):
            chosen.append((weak, inside))
    return [weak for weak, _ in chosen]


def _same_kind(one: Slice, other: Slice) -> bool:
    attributes = [[span.attribute for span in part.spans] for part in (one, other)]
    return one.classes == other.classes and attributes[0] == attributes[1]
