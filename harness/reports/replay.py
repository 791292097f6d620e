"""The replay's tables."""

import math
from collections.abc import Callable

from harness.analysis.replay import RELIABLY, Replay
from harness.conditions.variants import variant_name
from harness.reports.limits import grid
from harness.reports.tables import (
    UNDEFINED,
    Page,
    Row,
    TextTable,
    number,
    with_interval,
)

_REPLAY_LINES: dict[str, Callable[[Row], str]] = {
    "Confidence": lambda row: f"{row['confidence']:.3g}",
    "Latency, ms": lambda row: f"{row['latency_ms']:.4g}",
    "Looks a second": lambda row: number(row["looks_per_s"], 1),
    "In time, less false alarms": lambda row: with_interval(row, "score"),
    "Confirmed in time": lambda row: with_interval(row, "in_time"),
    "  objects approached": lambda row: f"{row['approached']:,}",
    "Confirmed at all": lambda row: number(row["confirmed"]),
    "  objects": lambda row: f"{row['objects']:,}",
    "  mean distance, m": lambda row: number(row["distance_m"], 2),
    "  mean time, s": lambda row: number(row["time_s"], 2),
    "False alarms a minute": lambda row: number(row["false_alarms_per_minute"], 1),
    "  false alarms": lambda row: (
        UNDEFINED
        if math.isnan(row["false_alarms"])
        else f"{row['false_alarms']:,} in {row['minutes']:.1f} min"
    ),
    "Sensitivity, latest answer": lambda row: number(row["sensitivity"]),
    "False per frame, latest answer": lambda row: number(row["false_per_frame"]),
}


def replay_overview(replay: Replay) -> TextTable:
    networks = replay.table.to_dict("records")
    rows = [[name, *map(cell, networks)] for name, cell in _REPLAY_LINES.items()]
    return TextTable(f"Replayed at {replay.setting}", ["", *replay.table.index], rows)


def _by_condition(replay: Replay) -> TextTable:
    table = TextTable("Confirmed in time, by condition", ["", *replay.table.index])
    approached = replay.objects.dropna(subset="in_time")
    for condition, objects in approached.groupby("condition", observed=True):
        shares = [objects.loc[objects["network"] == name, "in_time"] for name in table.header[1:]]
        cells = [f"{own.mean():.3f} of {len(own):,}" if len(own) else UNDEFINED for own in shares]
        table.rows.append([str(condition), *cells])
    return table


def _speed_text(row: Row) -> str:
    if math.isnan(row["speed_m_s"]):
        return f"none (of {row['approached']:,})"
    return f"{'over ' * row['or_more']}{row['speed_m_s']:.2g} (of {row['approached']:,})"


def _top_speeds(replay: Replay) -> TextTable:
    cells = {
        (variant_name(row["condition"], row["severity"]), row["network"]): _speed_text(row)
        for row in replay.top_speeds().to_dict("records")
    }
    if replay.objects["label"].nunique() > 1:
        for row in replay.top_speeds(["label"]).to_dict("records"):
            cells[f"{row['label']}, all conditions", row["network"]] = _speed_text(row)
    title = (
        f"Greatest speed that stops in time for {RELIABLY:.0%} of objects, braking at "
        f"{replay.driving.braking:g} m/s², in m/s"
    )
    return grid(title, cells)


def replay_page(replay: Replay) -> Page:
    conditions, speeds = _by_condition(replay), _top_speeds(replay)
    tables = [replay_overview(replay), *[conditions] * (len(conditions.rows) > 1)]
    notes = [
        f"{name} has no greatest speed: it floods the picture with false detections."
        for name in replay.flooding
    ]
    notes += ["Plan with the lowest of the speeds, clean included."] * (len(speeds.rows) > 1)
    return Page([*tables, *[speeds] * bool(speeds.rows)], [*notes, *replay.notes])
