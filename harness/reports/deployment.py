"""The paper's deployment case: where the alert warned, on frames that have no truth."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import variant_name
from harness.reports.charts import ALERT_COLOR, WARNED_COLOR, WIDE, Chart
from harness.reports.tables import TextTable, number

_MOST_CHARTS = 24
_MOST_POINTS = 1200
_MOST_SPANS = 30


def _runs(result: ResultSet) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The frames of one network, source and variant, in the order that they were taken."""
    frames = result.frames[~result.frames["labelled"] & result.frames["alert"].notna()]
    groups = frames.groupby(["condition", "severity", "scenario", "network"], observed=True)
    for (condition, severity, scenario, network), own in groups:
        title = f"{network} on {scenario}, {variant_name(condition, severity)}"  # type: ignore[arg-type]
        yield title, str(network), own.sort_values("frame_id").reset_index(drop=True)


def _is_one_video(frames: pd.DataFrame) -> bool:
    return frames["episode"].nunique() == 1 and bool(frames["time_s"].notna().all())


def _draw(frames: pd.DataFrame, threshold: float, axes: Axes) -> None:
    """Where frames outnumber pixels, a point is the highest of its frames: no warning is lost."""
    timed = _is_one_video(frames)
    shown = (
        frames.assign(x=frames["time_s"] if timed else frames.index + 1)
        .groupby(frames.index * _MOST_POINTS // len(frames))
        .agg({"x": "first", "alert": "max"})
    )
    x, alert = shown["x"].to_numpy(), shown["alert"].to_numpy()
    warned = alert > threshold
    axes.plot(x, alert, color=ALERT_COLOR, linewidth=0.7)
    axes.plot(x[warned], alert[warned], ".", color=ALERT_COLOR)
    axes.axhspan(threshold, 1.05, color=WARNED_COLOR, alpha=0.5, linewidth=0)
    axes.set(xlabel="Seconds" if timed else "Frame", ylabel="P(failure)", ylim=(-0.05, 1.05))
    axes.margins(x=0.005)


def warning_timelines(result: ResultSet) -> Iterator[Chart]:
    for place, (title, network, frames) in zip(range(_MOST_CHARTS), _runs(result), strict=False):
        threshold = result.manifest.network(network).alert_threshold or 0
        counts = f"{frames['warning'].sum():,} warnings in {len(frames):,} frames"
        draw = partial(_draw, frames[["episode", "time_s", "alert"]], threshold)
        yield Chart(f"warnings-{place + 1}", f"{title}: {counts}", draw, WIDE)


def _place(frame: "pd.Series[str]") -> str:
    if pd.notna(frame["time_s"]):
        return f"{frame['episode']} at {frame['time_s']:.1f} s"
    return frame["file"] or f"episode {frame['episode']}, frame {frame['frame']}"


def _warned_spans(frames: pd.DataFrame) -> list[tuple[int, int]]:
    """Each one's start and stop. A span runs on through photos, but not into another video."""
    warned = frames["warning"].to_numpy(bool)
    new_video = frames["time_s"].notna() & (frames["episode"] != frames["episode"].shift())
    joined = np.append(warned & np.append(False, warned[:-1]) & ~new_video.to_numpy(), False)
    starts, lasts = np.flatnonzero(warned & ~joined[:-1]), np.flatnonzero(warned & ~joined[1:])
    return list(zip(starts.tolist(), (lasts + 1).tolist(), strict=True))


def warnings_note(result: ResultSet) -> str:
    note = "These frames have no labels. The shaded band begins at the alert's threshold."
    runs = len([*_runs(result)])
    return note + f" Only {_MOST_CHARTS} of {runs} timelines are shown." * (runs > _MOST_CHARTS)


def warning_spans(result: ResultSet) -> dict[str, list[TextTable]]:
    """The longest runs of warned frames, in order."""
    tables = {}
    for _, (title, _, frames) in zip(range(_MOST_CHARTS), _runs(result), strict=False):
        spans = sorted(_warned_spans(frames), key=lambda span: span[0] - span[1])
        rows = [
            [
                _place(frames.iloc[start]),
                _place(frames.iloc[stop - 1]),
                f"{stop - start:,}",
                number(frames["alert"].iloc[start:stop].max(), 2),
            ]
            for start, stop in sorted(spans[:_MOST_SPANS])
        ]
        caption = f"The {len(rows)} longest of {len(spans):,}" if len(rows) < len(spans) else ""
        if rows:
            tables[title] = [TextTable(caption, ["From", "To", "Frames", "Highest"], rows, 2)]
    return tables
