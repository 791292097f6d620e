"""Sorts frames into groups that can be taken as independent of each other.

A group is an episode, a stretch of a long one, or a run of photos that are near-duplicates.
"""

import numpy as np
import pandas as pd

from harness.core.boxes import Array

# A stretch is at least this long, in both measures.
_STRETCH_FRAMES, _STRETCH_SECONDS = 30, 3
# Stretches of one episode are less independent than two episodes, so a source is cut no finer.
_ENOUGH_GROUPS = 30
# Between the thumbnails of neighbouring photos.
_NEAR_DUPLICATE_CORRELATION = 0.85
_STRETCHES_HELD_OUT = 6  # of each source


def near_duplicates(thumbnails: Array) -> Array:
    """Whether each row of pixels is nearly the row before it. A flat row is like no other."""
    centred = thumbnails - thumbnails.mean(axis=1, keepdims=True, dtype=np.float32)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1)
    correlations = np.einsum("ij,ij->i", centred[1:], centred[:-1])
    return np.append(False, correlations > _NEAR_DUPLICATE_CORRELATION)


def frame_groups(frames: pd.DataFrame, repeats_previous: Array | None = None) -> Array:
    """Each frame's group. `frames` has a row for each source frame, in order."""
    starts = np.full(len(frames), True) if repeats_previous is None else ~repeats_previous
    runs = pd.Series(starts.cumsum(), frames.index)
    runs = runs.groupby(frames["episode_key"], observed=True).transform("min")
    times = frames["time_s"].groupby(runs)
    length, seconds = times.transform("size"), times.transform("max") - times.transform("min")
    in_source = runs.groupby(frames["scenario"], observed=True).transform("size")
    by_frames = length / np.maximum(_STRETCH_FRAMES, in_source / _ENOUGH_GROUPS)
    stretches = np.maximum(np.fmin(by_frames, seconds / _STRETCH_SECONDS).astype(int), 1)
    stretch = times.cumcount() * stretches // length
    return np.asarray(runs.groupby([runs, stretch]).ngroup().to_numpy())


def stretches(frames: pd.DataFrame, count: int) -> Array:
    """Numbers about `count` runs of neighbouring groups in each source. No group is cut.

    Neighbouring groups of photos often show the same street or the same objects, so whatever
    learns from some frames and is tested on others is split by these.
    """
    in_source = frames.groupby("scenario", observed=True)["group"]
    place, groups = in_source.rank(method="dense") - 1, in_source.transform("nunique")
    source = in_source.ngroup()
    runs = source * count + place * np.minimum(count, groups) // groups
    return np.unique(runs.groupby(frames["group"]).transform("min"), return_inverse=True)[1]


def held_out_frames(frames: pd.DataFrame, share: float, seed: int) -> Array:
    """A mask of about `share` of the frames, from stretches that are spread evenly over them."""
    if not share:
        return np.full(len(frames), False)
    runs = stretches(frames, round(_STRETCHES_HELD_OUT / min(share, 1 - share)))
    count = int(runs.max()) + 1
    wanted = min(max(round(share * count), 1), count - 1)
    start = np.random.default_rng(seed).random()
    return np.isin(runs, ((np.arange(wanted) + start) * count / max(wanted, 1)).astype(int))
