"""Plays a network's stored detections through the tracker, dropping frames while it is busy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.metrics.evaluation import CORNERS, Evaluation
from harness.metrics.matching import UNMATCHED, join
from harness.robot.group import Found
from harness.robot.tracker import DEFAULT_CONFIRM, Tracker

EPISODE = ["scenario", "episode"]
# Any slower, and the wait for the next stored frame would pass for latency.
LEAST_FPS = 10
_INSTANT_S = 1e-6
VARIANT = ["condition", "severity"]
_NAMES = [*EPISODE, *VARIANT]
_TYPES: dict[str, Any] = {"run": int, "object_id": int, "label": str} | dict.fromkeys(
    ("time_s", "distance_m", "in_time"), float
)


@dataclass(frozen=True)
class Driving:
    speed: float | None = None  # m/s; None leaves each episode at its own
    stopping_m: float | None = None  # None works it out from the speed
    confirm: int = DEFAULT_CONFIRM
    braking: float = 0.5  # m/s²

    def __post_init__(self) -> None:
        if self.speed is not None and not 0 < self.speed < math.inf:
            raise InputError(f"--speed {self.speed:g}: give metres a second, above 0.")
        if self.stopping_m is not None and not 0 <= self.stopping_m < math.inf:
            raise InputError(f"--stopping-m {self.stopping_m:g}: give metres, 0 or more.")
        if not 0 < self.braking < math.inf:
            raise InputError(f"--braking {self.braking:g}: give m/s², above 0.")
        if self.confirm < 1:
            raise InputError(f"--confirm {self.confirm}: give a number of sightings, 1 or more.")


def paced(frames: pd.DataFrame, driving: Driving) -> pd.DataFrame:
    """The labelled source frames of episodes that take time, by `frame_id`, on the robot's clock.

    Another speed plays an episode faster or slower, and its camera's rate with it.
    """
    usable = frames["labelled"] & frames["time_s"].notna()
    table = frames.loc[usable, ["frame_id", *EPISODE, "time_s", "speed_m_s"]]
    table = table.drop_duplicates("frame_id").set_index("frame_id")
    table["drive"] = table.groupby(EPISODE, observed=True).ngroup()
    drives = table.groupby("drive")
    own = table["speed_m_s"].abs().groupby(table["drive"]).transform("max")
    speed = own.mask(own > 0, driving.speed) if driving.speed else own
    time_s = (table["time_s"] - drives["time_s"].transform("min")) * (own / speed).fillna(1)
    end_s = time_s.groupby(table["drive"]).transform("max")
    fps = (drives["time_s"].transform("size") - 1) / end_s
    braking_m = speed**2 / (2 * driving.braking)
    return table[["drive"]].assign(
        time_s=time_s,
        end_s=end_s,
        fps=fps,
        dense=fps >= LEAST_FPS - _INSTANT_S,
        speed=speed,
        stopping_m=braking_m if driving.stopping_m is None else driving.stopping_m,
    )[end_s > 0]


def looks(times: Array, latency_s: float) -> Array:
    """The places of the frames that are not dropped. Once free, the robot takes the next one."""
    following = np.searchsorted(times, times + latency_s - _INSTANT_S).tolist()
    places = [0]
    while (place := max(following[places[-1]], places[-1] + 1)) < len(times):
        places.append(place)
    return np.array(places)


def answers_in_hand(times: Array, looked: Array, latency_s: float) -> Array:
    """For each frame, the place of the newest one answered by then, or -1."""
    newest = np.searchsorted(times[looked] + latency_s, times + _INSTANT_S, "right") - 1
    return np.where(newest >= 0, looked[newest], -1)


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
        self,
        result: ResultSet,
        network: str,
        pace: pd.DataFrame,
        latency_s: float,
        confirm: int,
        confidence: float,
    ) -> None:
        self._result, self._network = result, network
        self._latency_s, self._confirm, self._confidence = latency_s, confirm, confidence
        whole = result.evaluations[network]
        self.frames = whole.frames[whole.frames["frame_id"].isin(pace.index)]
        found = result.detections[result.detections["row"].isin(self.frames.index)]
        self._detections = found[found["confidence"] >= confidence]
        self._place_of_detection = np.searchsorted(self.frames.index, self._detections["row"])
        self._pace = pace.loc[self.frames["frame_id"].to_numpy()]
        self._times = self._pace["time_s"].to_numpy()
        self._run = self.frames.groupby(_NAMES, observed=True).ngroup().to_numpy()
        order = np.lexsort((self._times, self._run))
        self._runs = np.split(order, np.flatnonzero(np.diff(self._run[order])) + 1)
        self._looks = [looks(self._times[places], latency_s) for places in self._runs]

    def _evaluation(self, truth: pd.DataFrame, detections: pd.DataFrame) -> Evaluation:
        whole = self._result.evaluations[self._network]
        return replace(
            whole,
            frames=self.frames,
            truth=truth,
            detections=detections,
            confidence=self._confidence,
        )

    @cached_property
    def latest_answers(self) -> Evaluation:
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
        }
        for name in ("object_id", "distance_m", "ignore"):
            columns[name] = truth[name].to_numpy()[evaluation.truth_rows]
        order = np.argsort(columns["time_s"], kind="stable")
        keys = pd.DataFrame({"run": self._run[frame], "id": columns["object_id"]}).iloc[order]
        for rows in (order[own] for own in keys.groupby(["run", "id"]).indices.values()):
            track = {name: values[rows] for name, values in columns.items()}
            if track["object_id"][0] >= 0 and not track["ignore"].all():
                label = evaluation.classes[evaluation.matching.truth.labels[rows[0]]]
                run = self._run[frame[rows[0]]]
                yield run, track["object_id"][0], label, *_confirmation(track, self._latency_s)

    @cached_property
    def objects(self) -> pd.DataFrame:
        """A row for each object that is a target in some frame of a run."""
        table = pd.DataFrame(self._each_object(), columns=list(_TYPES)).astype(_TYPES)
        names = self.runs[_NAMES].iloc[table.pop("run").to_numpy()].reset_index(drop=True)
        return pd.concat([names, table], axis=1)
