"""A result set's episodes as a robot would meet them: late answers, and dropped frames."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.playback import EPISODE, LEAST_FPS, Driving, Playback, paced
from harness.analysis.result_set import ResultSet
from harness.metrics.figures import class_counts
from harness.metrics.groups import Groups, defined_mean, ratio
from harness.metrics.significance import Estimate


def _mean_over_episodes(objects: pd.DataFrame, values: "pd.Series[float]") -> Estimate:
    """An episode's objects share its room and its light, so episodes are the units."""
    groups = objects.assign(value=values).dropna(subset="value").groupby(EPISODE, observed=True)
    totals, counts = groups["value"].sum().to_numpy(), groups.size().to_numpy()
    mean, freedom = float(ratio(totals.sum(), counts.sum())), len(counts) - 1
    if freedom < 1:
        return Estimate(mean, math.nan, 0)
    squares = ((totals - mean * counts) ** 2).sum() * len(counts) / freedom
    return Estimate(mean, math.sqrt(squares) / counts.sum(), freedom)


def _span(values: "pd.Series[float]") -> str:
    return " to ".join(dict.fromkeys(f"{end:.2g}" for end in (values.min(), values.max())))


@dataclass(eq=False)
class Replay:
    result: ResultSet
    typed_latency: Mapping[str, float] = field(default_factory=dict)
    driving: Driving = field(default_factory=Driving)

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

    @cached_property
    def _playbacks(self) -> dict[str, Playback]:
        return {
            name: Playback(self.result, name, self._pace, ms / 1000, self.driving.confirm)
            for name, ms in self.latency_ms.items()
        }

    @cached_property
    def objects(self) -> pd.DataFrame:
        """When and how far off each object is first confirmed, and whether that is `in_time`."""
        tables = {name: playback.objects for name, playback in self._playbacks.items()}
        return pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)

    def _row(self, name: str) -> dict[str, object]:
        playback = self._playbacks[name]
        objects, runs = playback.objects, playback.runs
        in_time = _mean_over_episodes(objects, objects["in_time"])
        low, high = np.clip(in_time.interval, 0, 1)
        alarms = runs["false_alarms"].sum(skipna=False)
        frames = len(playback.frames)
        counts = class_counts(playback.latest_answers, Groups(np.zeros(frames, int), 1))
        return {
            "network": name,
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

    def lead(self, network: str, rival: str) -> Estimate:
        """In the share confirmed in time, paired by object. The two must know the same classes."""
        ours, theirs = (self._playbacks[name].objects for name in (network, rival))
        return _mean_over_episodes(ours, ours["in_time"] - theirs["in_time"])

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
