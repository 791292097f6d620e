"""What one network's alert learns from: each frame's features, its boxes, and what went wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from harness.alert.reliability import MOST_BOXES, Candidates
from harness.core.boxes import Array, Detections
from harness.fitting.features import Observed
from harness.metrics.evaluation import Evaluation
from harness.metrics.matching import OVERLAPS, join
from harness.metrics.scoring import Scoring
from harness.networks.network import Network

_MARKS_AT_IOU = 0.3  # a weak box is seldom a tight one


def _verdicts(evaluation: Evaluation, found: Detections, accepted: Array) -> Array:
    """For each detection: 1 if it is right or marks a missed object, 0 if not, -1 if ignored."""
    matching, verdicts = evaluation.matching, np.zeros(len(found), np.int8)
    verdicts[evaluation.detection_rows] = matching.match_verdicts
    verdicts[~accepted] = 0
    missed, others = matching.truth.where(~evaluation.found_objects), np.flatnonzero(~accepted)
    objects, places = join(missed.frames, found.frames[others])
    boxes = others[places]
    close = OVERLAPS[matching.by](found.boxes[boxes], missed.boxes[objects]) >= _MARKS_AT_IOU
    surest = np.full(len(missed), len(found))
    np.minimum.at(surest, objects[close], boxes[close])
    verdicts[surest[surest < len(found)]] = 1
    verdicts[~evaluation.labelled[found.frames]] = -1
    return verdicts


@dataclass(frozen=True)
class Evidence:
    """A row for each picture."""

    scored: Array  # for each of the network's classes
    failure: Array  # 1, 0, or NaN for a frame without a score
    stretch: Array  # rows that share one stay on one side of every split
    candidates: list[Candidates]
    verdicts: list[Array]  # of each one's boxes
    blocks: Mapping[str, Array]  # by feature set

    @classmethod
    def of(
        cls, observed: Observed, network: Network, scoring: Scoring, blocks: Mapping[str, Array]
    ) -> tuple["Evidence", Evaluation]:
        evaluation = observed.evaluate(network, scoring)
        found = observed.tables.found_by(network.name)
        keys = scoring.scored(network.classes)
        scored = np.array(
            [bool(name) and scoring.key(name or "") in keys for name in network.classes]
        )
        accepted = scored[found.labels] & (found.confidences >= np.float32(network.confidence))
        verdicts = _verdicts(evaluation, found, accepted)
        edges = np.searchsorted(found.frames, np.arange(len(evaluation.frames) + 1))
        rows = [np.arange(start, min(end, start + MOST_BOXES)) for start, end in pairwise(edges)]
        sizes = evaluation.frames[["width", "height"]].itertuples(index=False, name=None)
        candidates = [
            Candidates.of(found.where(own), size, scored, network.confidence)
            for own, size in zip(rows, sizes, strict=True)
        ]
        verdicts_by_row = [verdicts[own] for own in rows]
        evidence = cls(
            scored, evaluation.failure, observed.stretch, candidates, verdicts_by_row, blocks
        )
        return evidence, evaluation

    def followed_by(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.scored,
            np.append(self.failure, other.failure),
            np.append(self.stretch, other.stretch),
            self.candidates + other.candidates,
            self.verdicts + other.verdicts,
            {name: np.vstack([own, other.blocks[name]]) for name, own in self.blocks.items()},
        )

    def free_numbers(self) -> dict[str, Array]:
        """What a robot knows of a frame with no alert at all."""
        rows = []
        for _, labels, accepted, confidences in self.candidates:
            own, count = confidences[self.scored[labels]], int(accepted.sum())
            mean = confidences @ accepted / max(count, 1)
            rows.append((mean, own.max(initial=0), count, own.sum() / max(len(own), 1)))
        names = (
            "mean confidence",
            "highest confidence",
            "number of detections",
            "mean confidence with weak boxes",
        )
        return dict(zip(names, np.array(rows, float).T, strict=True))
