"""A result set's episodes as a robot would meet them: late answers, and dropped frames."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.playback import EPISODE, LEAST_FPS, VARIANT, Driving, Playback, paced
from harness.analysis.result_set import ResultSet
from harness.metrics.figures import class_counts
from harness.metrics.groups import Groups, defined_mean, ratio
from harness.metrics.significance import Estimate

# At the greatest speed, this share of the objects is still confirmed in time.
RELIABLY = 0.9
_SPEEDS_TRIED = 24
_FLOOD_PER_FRAME = 2  # false detections; a late answer's stale box is one of them


def _by_episode(playback: Playback) -> pd.DataFrame:
    """Counts. `score` is the objects confirmed in time, less the false alarms."""
    alarms = playback.runs.groupby(EPISODE, observed=True)["false_alarms"].sum(min_count=1)
    objects = playback.objects.groupby(EPISODE, observed=True)["in_time"]
    table = objects.agg(approached="count", in_time="sum").reindex(alarms.index, fill_value=0)
    return pd.DataFrame(table).assign(score=table["in_time"] - alarms)


def _per_object(totals: "pd.Series[float]", approached: "pd.Series[int]") -> Estimate:
    """An episode's objects share its room and its light, so episodes are the units."""
    telling = (approached > 0) | (totals != 0)
    sums, counts = totals[telling].to_numpy(float), approached[telling].to_numpy()
    mean, freedom = float(ratio(sums.sum(), counts.sum())), len(counts) - 1
    if freedom < 1 or math.isnan(mean):
        return Estimate(mean, math.nan, 0)
    squares = ((sums - mean * counts) ** 2).sum() * len(counts) / freedom
    return Estimate(mean, math.sqrt(squares) / counts.sum(), freedom)


def _top_speed(objects: pd.DataFrame) -> dict[str, object]:
    """`objects` has a row for each speed at which an object is approached."""
    shares = objects.groupby("speed")["in_time"].mean()
    held = shares.index[(shares >= RELIABLY - 1e-9).cummin()]
    return {
        "speed_m_s": held.max() if len(held) else math.nan,
        "or_more": len(held) == len(shares),
        "approached": objects.groupby("speed").size().max(),
    }


def _span(values: "pd.Series[float]") -> str:
    return " to ".join(dict.fromkeys(f"{end:.2g}" for end in (values.min(), values.max())))


@dataclass(eq=False)
class Replay:
    result: ResultSet
    typed_latency: Mapping[str, float] = field(default_factory=dict)
    driving: Driving = field(default_factory=Driving)
    confidences: Mapping[str, float] = field(default_factory=dict)  # in place of the run's

    @cached_property
    def latency_ms(self) -> dict[str, float]:
        """Each network's, as typed in or else its measured p90. One with neither is left out."""
        measured = self.result.latency.groupby("network")["total_ms"].quantile(0.9)
        trusted = () if self.result.manifest.throttled else measured.items()
        known = {str(name): p90 for name, p90 in trusted} | dict(self.typed_latency)
        return {name: float(known[name]) for name in self.result.networks if name in known}

    @cached_property
    def _timed(self) -> pd.DataFrame:
        return paced(self.result.frames, self.driving)

    @property
    def possible(self) -> bool:
        return bool(len(self._timed) and self.latency_ms)

    @property
    def sound(self) -> bool:
        """Whether it has frames at a camera's rate. If any episode has, the others are left out."""
        return self.possible and bool(self._timed["dense"].any())

    @cached_property
    def _pace(self) -> pd.DataFrame:
        return self._timed[self._timed["dense"]] if self.sound else self._timed

    def _confidence(self, name: str) -> float:
        return float(self.confidences.get(name, self.result.manifest.operating_confidence(name)))

    def _playback(self, name: str, pace: pd.DataFrame) -> Playback:
        latency_s, confirm = self.latency_ms[name] / 1000, self.driving.confirm
        return Playback(self.result, name, pace, latency_s, confirm, self._confidence(name))

    @cached_property
    def _playbacks(self) -> dict[str, Playback]:
        return {name: self._playback(name, self._pace) for name in self.latency_ms}

    @cached_property
    def objects(self) -> pd.DataFrame:
        """When and how far off each object is first confirmed, and whether that is `in_time`."""
        tables = {name: playback.objects for name, playback in self._playbacks.items()}
        return pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)

    def _row(self, name: str) -> dict[str, object]:
        playback = self._playbacks[name]
        objects, runs = playback.objects, playback.runs
        episodes = _by_episode(playback)
        in_time, score = (
            _per_object(episodes[one], episodes["approached"]) for one in ("in_time", "score")
        )
        low, high = np.clip(in_time.interval, 0, 1)
        alarms = runs["false_alarms"].sum(skipna=False)
        frames = len(playback.frames)
        counts = class_counts(playback.latest_answers, Groups(np.zeros(frames, int), 1))
        return {
            "network": name,
            "confidence": self._confidence(name),
            "latency_ms": self.latency_ms[name],
            "looks_per_s": runs["looks"].sum() / runs["minutes"].sum() / 60,
            "objects": len(objects),
            "confirmed": objects["time_s"].notna().mean(),
            "time_s": objects["time_s"].mean(),
            "distance_m": objects["distance_m"].mean(),
            "approached": objects["in_time"].count(),
            "in_time": in_time.value,
            "in_time_low": low,
            "in_time_high": high,
            "score": score.value,
            "score_low": score.interval[0],
            "score_high": np.minimum(score.interval[1], 1),
            "minutes": runs["minutes"].sum(),
            "false_alarms": alarms,
            "false_alarms_per_minute": alarms / runs["minutes"].sum(),
            "frames": frames,
            "sensitivity": float(defined_mean(counts.sensitivity)[0]),
            "false_per_frame": math.nan if math.isnan(alarms) else counts.false.sum() / frames,
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """`sensitivity` and `false_per_frame` judge, at every frame, the newest answer in hand."""
        return pd.DataFrame(map(self._row, self._playbacks)).set_index("network")

    def lead(self, network: str, rival: str, figure: str = "score") -> Estimate:
        """In `score` or `in_time`, paired by episode. The two must know the same classes."""
        ours, theirs = (_by_episode(self._playbacks[name]) for name in (network, rival))
        return _per_object(ours[figure] - theirs[figure], ours["approached"])

    @property
    def flooding(self) -> list[str]:
        """Those that see phantoms in every frame. Such a robot gets nowhere at any speed."""
        return list(self.table.index[self.table["false_per_frame"] > _FLOOD_PER_FRAME])

    @cached_property
    def _at_each_speed(self) -> pd.DataFrame:
        """The objects approached, up to the speed whose braking takes the longest approach."""
        # Sparse frames would pass for latency.
        moving = self._pace.index[(self._pace["speed"] > 0) & self._pace["dense"]]
        truth = self.result.truth
        farthest = truth.loc[truth["frame_id"].isin(moving) & ~truth["ignore"], "distance_m"].max()
        fastest = math.sqrt(2 * self.driving.braking * farthest)
        names = self.table.index.drop(self.flooding)
        tables = [self.objects[:0].assign(speed=0.0)]
        for speed in np.linspace(0, fastest, _SPEEDS_TRIED + 1)[1:-1] if fastest > 0 else ():
            pace = paced(self.result.frames, replace(self.driving, speed=speed, stopping_m=None))
            tables += [
                self._playback(name, pace.loc[moving]).objects.assign(network=name, speed=speed)
                for name in names
            ]
        table = pd.concat(tables, ignore_index=True)
        # A drive may end short of a slow robot's stopping distance. Not yet confirmed is then late.
        early = table["distance_m"] >= table["speed"] ** 2 / (2 * self.driving.braking)
        each_object = [table[name] for name in ("network", *EPISODE, *VARIANT, "object_id")]
        judged = table["speed"].where(table["in_time"].notna()).groupby(each_object, observed=True)
        table["in_time"] = table["in_time"].fillna(early.astype(float))
        return table[table["speed"] <= judged.transform("max")]

    def top_speeds(self, by: Sequence[str] = VARIANT) -> pd.DataFrame:
        """The greatest speed at which nine objects in ten are confirmed in time to brake.

        There is a row for each network and each value of these columns of `objects`. `or_more`
        says that the drives are too short to show where it ends.
        """
        keys = ["network", *by]
        rows = [
            dict(zip(keys, key, strict=True)) | _top_speed(objects)
            for key, objects in self._at_each_speed.groupby(keys, observed=True)
        ]
        return pd.DataFrame(rows, columns=[*keys, "speed_m_s", "or_more", "approached"])

    @property
    def setting(self) -> str:
        pace, confirm = self._pace, self.driving.confirm
        parts = [f"{_span(pace['fps'])} frames a second"]
        if pace["speed"].notna().any():
            parts += [f"{_span(pace['speed'])} m/s", f"{_span(pace['stopping_m'])} m to stop"]
        return ", ".join([*parts, f"{confirm} sighting{'s' * (confirm > 1)} to confirm"])

    @property
    def notes(self) -> list[str]:
        if not self.possible:
            return []
        if not self.sound:
            return [
                f"These frames come {_span(self._timed['fps'])} a second, too far apart to show "
                f"what latency costs. Run the `drive` suite, or a scenario at {LEAST_FPS} fps or "
                "more."
            ]
        notes = []
        if sparse := self._timed.loc[~self._timed["dense"], "drive"].nunique():
            notes.append(
                f"The replay leaves out {sparse:,} episodes with under {LEAST_FPS} frames a second."
            )
        measured = [name for name in self.latency_ms if name not in self.typed_latency]
        if measured and (self.result.manifest.timing or {}).get("device") == "host":
            notes.append(
                "Replayed at host latency, which says nothing about a robot: "
                f"{', '.join(measured)}. Give --latency-ms, or run with --device."
            )
        if untimed := [name for name in self.result.networks if name not in self.latency_ms]:
            notes.append(f"Not replayed, for want of a latency: {', '.join(untimed)}.")
        return notes
