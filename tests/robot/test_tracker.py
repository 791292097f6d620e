import pytest

from harness import InputError
from harness.robot import Found, Tracker


def at(x, label="stop"):
    return Found("signs", label, 0.9, (x, 100, x + 20, 120))


def states(tracks):
    return [(track.number, track.confirmed) for track in tracks]


def test_a_second_sighting_confirms_and_neighbours_keep_their_numbers():
    tracker = Tracker()
    assert states(tracker.update([at(100), at(125)], 0)) == [(1, False), (2, False)]
    seen = tracker.update([at(130), at(104), at(100, "parking"), at(250)], 0.1)
    assert states(seen) == [(2, True), (1, True), (3, False), (4, False)]


@pytest.mark.parametrize(("gap", "same"), [(0.03, False), (0.7, True)])
def test_a_slow_network_may_find_the_object_farther_on(gap, same):
    tracker = Tracker()
    tracker.update([at(100)], 0)
    assert tracker.update([at(140)], gap)[0].confirmed == same


@pytest.mark.parametrize(("missed_at", "same"), [(0.9, True), (1.1, False)])
def test_a_track_outlives_misses_for_a_second(missed_at, same):
    tracker = Tracker()
    tracker.update([at(100)], 0)
    assert tracker.update([], missed_at) == []
    assert tracker.update([at(100)], 1.2)[0].confirmed == same


def test_time_cannot_run_backwards():
    tracker = Tracker(confirm=1)
    assert tracker.update([at(0)], 5)[0].confirmed
    with pytest.raises(InputError, match="monotonic"):
        tracker.update([], 4)
