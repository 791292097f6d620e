"""When each frame of an episode arrives, and which ones a busy robot gets to look at."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.robot.tracker import DEFAULT_CONFIRM

EPISODE = ["scenario", "episode"]
# Any slower, and the wait for the next stored frame would pass for latency.
LEAST_FPS = 10
_BRAKING_M_S2 = 0.5
_INSTANT_S = 1e-6


@dataclass(frozen=True)
class Driving:
    speed: float | None = None  # m/s; None leaves each episode at its own
    stopping_m: float | None = None  # None works it out from the speed
    confirm: int = DEFAULT_CONFIRM

    def __post_init__(self) -> None:
        if self.speed is not None and not 0 < self.speed < math.inf:
            raise InputError(f"--speed {self.speed:g}: give metres a second, above 0.")
        if self.stopping_m is not None and not 0 <= self.stopping_m < math.inf:
            raise InputError(f"--stopping-m {self.stopping_m:g}: give metres, 0 or more.")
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
    braking_m = speed**2 / (2 * _BRAKING_M_S2)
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
