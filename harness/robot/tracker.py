"""Follows detections from frame to frame, so that a robot acts only on those that repeat."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.core.errors import InputError
from harness.robot.group import Found

DEFAULT_CONFIRM = 2
# How far a box's centre may move between two sightings, in lengths of its longer side.
_REACH, _REACH_PER_SECOND, _LONGEST_REACH = 0.75, 3.0, 4.0


class Track(NamedTuple):
    number: int  # the same for as long as one object is followed
    found: Found  # its latest sighting
    time_s: float
    sightings: int
    confirmed: bool


def _shift(track: Track, found: Found, time_s: float) -> float:
    """As a share of the reach."""
    if (track.found.network, track.found.label) != (found.network, found.label):
        return math.inf
    (x1, y1, x2, y2), (left, top, right, bottom) = track.found.box, found.box
    moved = math.hypot(left + right - x1 - x2, top + bottom - y1 - y2) / 2
    side = max(x2 - x1, y2 - y1, right - left, bottom - top, 1)
    return moved / side / min(_REACH + _REACH_PER_SECOND * (time_s - track.time_s), _LONGEST_REACH)


class Tracker:
    def __init__(self, confirm: int = DEFAULT_CONFIRM, memory_s: float = 1.0) -> None:
        """A track is confirmed by its `confirm`-th sighting. It ends at the first frame that misses
        it more than `memory_s` after it was last seen.
        """
        if confirm < 1:
            raise InputError(f"confirm is {confirm}. Give a number of sightings, 1 or more.")
        self._confirm, self._memory_s = confirm, memory_s
        self._tracks: dict[int, Track] = {}
        self._begun, self._time_s = 0, -math.inf

    def _continued(self, detections: Sequence[Found], time_s: float) -> dict[int, Track]:
        """The track that each detection continues, if any. The nearest pairs go first."""
        pairs = sorted(
            (shift, place, number)
            for place, found in enumerate(detections)
            for number, track in self._tracks.items()
            if (shift := _shift(track, found, time_s)) <= 1
        )
        continued: dict[int, Track] = {}
        for _, place, number in pairs:
            if place not in continued and number in self._tracks:
                continued[place] = self._tracks.pop(number)
        return continued

    def update(self, detections: Iterable[Found], time_s: float) -> list[Track]:
        """Call it for every frame, empty ones too. Returns the detections' tracks, in order."""
        if not time_s >= self._time_s:
            raise InputError(
                f"time went from {self._time_s:g} to {time_s:g} s. Use time.monotonic()."
            )
        self._time_s, detections = time_s, list(detections)
        continued, updated = self._continued(detections, time_s), []
        for place, found in enumerate(detections):
            if place in continued:
                number, sightings = continued[place].number, continued[place].sightings + 1
            else:
                self._begun += 1
                number, sightings = self._begun, 1
            updated.append(Track(number, found, time_s, sightings, sightings >= self._confirm))
        missed = [one for one in self._tracks.values() if time_s - one.time_s <= self._memory_s]
        self._tracks = {track.number: track for track in (*missed, *updated)}
        return updated
