"""One network's stored detections, played back at its own latency through the tracker."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.pacing import answers_in_hand, looks
from harness.analysis.result_set import ResultSet
from harness.core.boxes import Array
from harness.metrics.evaluation import CORNERS, Evaluation
from harness.metrics.matching import UNMATCHED, join
from harness.robot.group import Found
from harness.robot.tracker import Tracker

_NAMES = ["scenario", "episode", "condition", "severity"]
_TYPES: dict[str, Any] = {"run": int, "object_id": int, "label": str} | dict.fromkeys(
    ("time_s", "distance_m", "in_time"), float
)


def _confirmation(sightings: dict[str, Array], latency_s: float) -> tuple[float, float, float]:
    """The time and the distance at which one object is confirmed, and whether that is in time.

    The last is undefined if it was never a target beyond the stopping distance, or if the episode
    ends while it is still there.
    """
    times, distances = sightings["time_s"], sightings["distance_m"]
    speed, stopping_m = sightings["speed"][0], sightings["stopping_m"][0]
    time = times[sightings["confirmed"]].min(initial=math.inf) + latency_s
    # Once it has left the picture, the robot is taken to close on it at full speed.
    beyond = speed * (time - times[-1]) if times[-1] < time < math.inf else 0
    distance = max(float(np.interp(time, times, distances)) - beyond, 0)
    closest = min(distance, distances[times <= time].min())
    decided = distances.min() < stopping_m or times[-1] < sightings["end_s"][0]
    fair = decided and (distances[~sightings["ignore"]] >= stopping_m).any()
    if math.isinf(time):
        return math.nan, math.nan, 0 if fair else math.nan
    return time, distance, closest >= stopping_m if fair else math.nan


class Playback:
    """A run is one episode in one variant. `pace` comes from `paced`."""

    def __init__(
        self, result: ResultSet, network: str, pace: pd.DataFrame, latency_s: float, confirm: int
    ) -> None:
        self._result, self._network = result, network
        self._latency_s, self._confirm = latency_s, confirm
        whole = result.evaluations[network]
        self.frames = whole.frames[whole.frames["frame_id"].isin(pace.index)]
        found = result.detections[result.detections["row"].isin(self.frames.index)]
        self._detections = found[found["confidence"] >= whole.confidence]
        self._place_of_detection = np.searchsorted(self.frames.index, self._detections["row"])
        self._pace = pace.loc[self.frames["frame_id"].to_numpy()]
        self._times = self._pace["time_s"].to_numpy()
        self._run = self.frames.groupby(_NAMES, observed=True).ngroup().to_numpy()
        order = np.lexsort((self._times, self._run))
        self._runs = np.split(order, np.flatnonzero(np.diff(self._run[order])) + 1)
        self._looks = [looks(self._times[places], latency_s) for places in self._runs]

    def _evaluation(self, truth: pd.DataFrame, detections: pd.DataFrame) -> Evaluation:
        whole = self._result.evaluations[self._network]
        known = self._result.manifest.network(self._network).classes
        return Evaluation(self.frames, truth, detections, known, whole.confidence, whole.scoring)

    @cached_property
    def lived(self) -> Evaluation:
        """Every frame's truth against the newest answer that the robot has by then."""
        source = np.full(len(self.frames), -1)
        for places, looked in zip(self._runs, self._looks, strict=True):
            in_hand = answers_in_hand(self._times[places], looked, self._latency_s)
            source[places] = np.where(in_hand >= 0, places[in_hand], -1)
        frame, detection = join(source, self._place_of_detection)
        held = self._detections.iloc[detection].assign(row=self.frames.index[frame])
        return self._evaluation(self._result.truth, held)

    @cached_property
    def _sightings(self) -> Array:
        """How often each detection's track has been seen, or 0 where its frame was dropped."""
        columns = self._detections["label"], self._detections["confidence"]
        boxes = self._detections[CORNERS].to_numpy().tolist()
        numbers: list[list[int]] = [[] for _ in self._times]
        for number, place in enumerate(self._place_of_detection.tolist()):
            numbers[place].append(number)
        found = [Found(self._network, *one) for one in zip(*columns, boxes, strict=True)]
        sightings, times = [0] * len(found), self._times.tolist()
        for places, looked in zip(self._runs, self._looks, strict=True):
            tracker = Tracker(self._confirm)
            for place in places[looked].tolist():
                tracks = tracker.update([found[n] for n in numbers[place]], times[place])
                for number, track in zip(numbers[place], tracks, strict=True):
                    sightings[number] = track.sightings
        return np.array(sightings, int)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A false alarm is a track whose confirming sighting is a false detection."""
        evaluation = self._evaluation(self._result.truth, self._detections)
        frame, predicted, actual, detection, _ = evaluation.outcomes
        false = (detection != UNMATCHED) & (predicted != actual)
        confirming = self._sightings[evaluation.detection_rows[detection[false]]] == self._confirm
        alarms = np.bincount(self._run[frame[false][confirming]], minlength=len(self._runs))
        firsts, sizes = [places[0] for places in self._runs], [*map(len, self._runs)]
        return (
            self.frames[_NAMES]
            .iloc[firsts]
            .reset_index(drop=True)
            .assign(
                frames=sizes,
                looks=[*map(len, self._looks)],
                minutes=sizes / self._pace["fps"].to_numpy()[firsts] / 60,
                false_alarms=np.nan if evaluation.scoring.partial_labels else alarms,
            )
        )

    def _each_object(self) -> Iterator[tuple[object, ...]]:
        # A far-off object is no miss, but a robot that confirms it has confirmed it.
        truth = self._result.truth
        followed = truth["object_id"].to_numpy() >= 0
        evaluation = self._evaluation(
            truth.assign(ignore=truth["ignore"] & ~followed), self._detections
        )
        _, predicted, actual, detection, target = evaluation.outcomes
        hit = (detection != UNMATCHED) & (predicted == actual)
        confirmed = np.zeros(len(evaluation.truth_rows), bool)
        sightings = self._sightings[evaluation.detection_rows[detection[hit]]]
        confirmed[target[hit]] = sightings >= self._confirm
        frame = evaluation.matching.truth.frames
        columns = {
            "confirmed": confirmed,
            **{str(name): column.to_numpy()[frame] for name, column in self._pace.items()},
            **{
                name: truth[name].to_numpy()[evaluation.truth_rows]
                for name in ("object_id", "distance_m", "ignore")
            },
        }
        order = np.argsort(columns["time_s"], kind="stable")
        keys = pd.DataFrame({"run": self._run[frame], "id": columns["object_id"]}).iloc[order]
        for rows in (order[own] for own in keys.groupby(["run", "id"]).indices.values()):
            track = {name: values[rows] for name, values in columns.items()}
            if track["object_id"][0] >= 0 and not track["ignore"].all():
                label = evaluation.classes[evaluation.matching.truth.labels[rows[0]]]
                run = self._run[frame[rows[0]]]
                yield (
                    run,
                    track["object_id"][0],
                    label,
                    *_confirmation(track, self._latency_s),
                )

    @cached_property
    def objects(self) -> pd.DataFrame:
        """A row for each object that is a target in some frame of a run."""
        table = pd.DataFrame(self._each_object(), columns=list(_TYPES)).astype(_TYPES)
        names = self.runs[_NAMES].iloc[table.pop("run").to_numpy()].reset_index(drop=True)
        return pd.concat([names, table], axis=1)
