"""One network's part of a result set, matched against the truth."""

from collections.abc import Sequence
from copy import copy
from dataclasses import InitVar, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.core.boxes import Array, Detections
from harness.core.class_names import known_as
from harness.core.frames import EVERY_CLASS
from harness.metrics.confusion import frame_counts, operating_score
from harness.metrics.independence import frame_groups
from harness.metrics.matching import ANY_CLASS, UNMATCHED, Matching, join
from harness.metrics.precision import Precision
from harness.metrics.scoring import Scoring

CORNERS = ["x1", "y1", "x2", "y2"]
_UNKNOWN = -2
_BY_THRESHOLD = ("frame_score", "failure", "found_objects")  # the cached properties that follow it


def _corners(table: pd.DataFrame, rows: Array) -> Array:
    corners = np.empty((len(rows), len(CORNERS)))
    for column, name in zip(corners.T, CORNERS, strict=True):
        column[:] = table[name].to_numpy()[rows]
    return corners


def _surest_first(rows: Array, frame: Array, confidences: Array) -> Array:
    """By frame, then in falling confidence, which is how a run has stored them."""
    steps, rises = np.diff(frame[rows]), np.diff(confidences[rows]) > 0
    if ((steps > 0) | ((steps == 0) & ~rises)).all():
        return rows
    return rows[np.lexsort((-confidences[rows], frame[rows]))]


@dataclass(eq=False, repr=False)
class Evaluation:
    """`frames` and `detections` are the network's own rows; `truth` is everyone's."""

    frames: pd.DataFrame
    truth: InitVar[pd.DataFrame]
    detections: InitVar[pd.DataFrame]
    known: Sequence[str | None]
    confidence: float
    scoring: Scoring
    match_by: str = "box"

    def __post_init__(self, truth: pd.DataFrame, detections: pd.DataFrame) -> None:
        frames, scoring = self.frames, self.scoring
        self.classes = list(scoring.scored(self.known).values())

        label = self.class_numbers(detections["label"])
        frame = np.searchsorted(frames.index, detections["row"])
        confidences = detections["confidence"].to_numpy(float)
        # Where each of the matcher's detections and objects stands in its table.
        self.detection_rows = _surest_first(
            np.flatnonzero((label >= 0) & self.labelled[frame]), frame, confidences
        )
        rows = self.detection_rows
        found = Detections(
            _corners(detections, rows), confidences[rows], label[rows], frames=frame[rows]
        )
        self._stored_type = detections["confidence"].to_numpy().dtype

        own, covers = (self.class_numbers(truth[column]) for column in ("label", "covers"))
        ignore = truth["ignore"].to_numpy(bool)
        is_object = ~ignore & (own >= 0)
        # A far-off robot excuses nothing for a network that only knows signs.
        is_region = np.where(
            covers == ANY_CLASS, (own >= 0) | (truth["label"] == "").to_numpy(), covers >= 0
        )
        is_region &= ignore | (covers != own)
        if "labelled_for" in truth:
            applies = truth["labelled_for"].isin(["", *frames["network"].iloc[:1]]).to_numpy()
            is_object, is_region = is_object & applies, is_region & applies
        self.truth_rows, objects = self._in_each_variant(truth, is_object, own)
        _, regions = self._in_each_variant(truth, is_region, covers)
        self.matching = Matching(
            len(frames),
            len(self.classes),
            found,
            objects,
            regions,
            scoring.partial_labels,
            self.match_by,
        )
        self._score(self.confidence)

    def as_stored(self, confidence: float | Array) -> Array:
        """Rounded as the confidences were, or a float32 0.7 would fall short of 0.7."""
        return np.asarray(confidence, self._stored_type).astype(float)

    @property
    def stored_confidences(self) -> Array:
        return self.matching.found.confidences.astype(self._stored_type)

    @property
    def present(self) -> Array:
        """The numbers of the classes that have objects in these frames."""
        return np.unique(self.matching.truth.labels)

    def _score(self, confidence: float | Array) -> None:
        self.outcomes = self.matching.outcomes(self.as_stored(confidence))
        self.hits, self.false_detections, self.missed = frame_counts(
            self.outcomes, len(self.classes), len(self.frames)
        )

    def at(self, confidence: float | Array) -> "Evaluation":
        """The same matches at another threshold, or at one for each frame."""
        other = copy(self)
        for name in _BY_THRESHOLD:
            vars(other).pop(name, None)
        other.confidence = float(np.mean(confidence))
        other._score(confidence)
        return other

    def without_alert_on(self, frames: Array) -> "Evaluation":
        other = copy(self)
        vars(other).pop("most_alarming_first", None)
        other.alert, other.warning = (
            np.where(frames, np.nan, x) for x in (self.alert, self.warning)
        )
        return other

    def class_numbers(self, names: "pd.Series[str]") -> Array:
        """Places in `classes`. A class that is not scored is negative."""
        numbers = {key: number for number, key in enumerate(self.scoring.scored(self.known))}
        distinct = names.astype("category").cat
        lookup = [
            ANY_CLASS
            if name == EVERY_CLASS
            else numbers.get(known_as(self.scoring.key(name), numbers) or "", _UNKNOWN)
            for name in distinct.categories
        ]
        # A missing name has the code -1.
        return np.asarray(np.array([*lookup, _UNKNOWN], np.int32)[distinct.codes.to_numpy()])

    @cached_property
    def labelled(self) -> Array:
        return self.frames["labelled"].to_numpy(bool)

    def _in_each_variant(
        self, truth: pd.DataFrame, chosen: Array, labels: Array
    ) -> tuple[Array, Detections]:
        rows = np.flatnonzero(chosen)
        frame, places = join(self.frames["frame_id"].to_numpy(), truth["frame_id"].to_numpy()[rows])
        rows = rows[places]
        return rows, Detections(
            _corners(truth, rows), np.broadcast_to(1.0, len(rows)), labels[rows], frames=frame
        )

    @cached_property
    def precision(self) -> Precision:
        return Precision(self.matching)

    @cached_property
    def frame_map(self) -> Array:
        return self.precision.per_frame()

    @cached_property
    def frame_score(self) -> Array:
        if self.scoring.frame_score == "coco":
            return self.frame_map
        return np.where(
            self.labelled, operating_score(self.hits, self.false_detections, self.missed), np.nan
        )

    def _failed(self, score: Array) -> Array:
        threshold = self.scoring.failure_threshold
        failed = score < threshold if self.scoring.frame_score == "coco" else score <= threshold
        return np.where(np.isnan(self.frame_score), np.nan, failed)

    @cached_property
    def failure(self) -> Array:
        """1, 0, or NaN for a frame that has no score."""
        return self._failed(self.frame_score)

    @property
    def failure_if_blind(self) -> Array:
        """The same for a network that detects nothing."""
        return self._failed((self.hits + self.missed == 0).astype(float))

    @cached_property
    def alert(self) -> Array:
        return self.frames["alert"].to_numpy(float)

    @cached_property
    def most_alarming_first(self) -> Array:
        return np.argsort(-self.alert, kind="stable")

    @cached_property
    def warning(self) -> Array:
        return self.frames["warning"].to_numpy(float, na_value=np.nan)

    @cached_property
    def variant(self) -> Array:
        return self.frames.groupby(["condition", "severity"], observed=True).ngroup().to_numpy()

    @cached_property
    def episode_rank(self) -> Array:
        """For each frame, its episode key's place in the alphabet."""
        keys = self.frames["episode_key"].cat
        return np.asarray(np.argsort(keys.categories.argsort())[keys.codes.to_numpy()])

    @cached_property
    def group(self) -> Array:
        """For each frame, a number that it shares with the frames that it is not independent of."""
        if "group" in self.frames:
            return self.frames["group"].to_numpy()
        _, firsts, source = np.unique(
            self.frames["frame_id"], return_index=True, return_inverse=True
        )
        return np.asarray(frame_groups(self.frames.iloc[firsts])[source])

    @cached_property
    def found_objects(self) -> Array:
        """Whether each of the matcher's objects was found, under its right name."""
        _, predicted, actual, _, truth = self.outcomes
        hits = truth[(truth != UNMATCHED) & (predicted == actual)]
        return np.bincount(hits, minlength=len(self.truth_rows)) > 0
