"""Breaking points, distances and silent failures as tables and sentences."""

import re
from collections.abc import Iterator, Sequence

from harness.conditions.catalog import MILDEST, WORST
from harness.reports.tables import UNDEFINED, Page, TextTable, broken_notes
from harness.store.limits import SILENT_SUITE, BreakingPoint, Limits, Reach

_FAILURES_SHOWN, _CONDITIONS_NAMED = 5, 3


def _amount(quantity: str) -> str:
    """`1.4` of `1.4 m visibility`."""
    return "".join(re.findall(r"[\d.]+%?", quantity)[:1])


def _breaking_text(point: BreakingPoint) -> str:
    if point.status == "never":
        sure = point.low is None or point.low == WORST
        return "never" if sure else f"never, or from {point.limit_low}"
    if point.status == "already broken":
        return f"already broken at {point.limit}"
    if point.low is None:
        return point.limit
    low = "any" if point.low == MILDEST else _amount(point.limit_low)
    high = "never" if point.high == WORST else _amount(point.limit_high)
    return f"{point.limit} ({low}–{high})"


def _reach_text(reach: Reach) -> str:
    if reach.distance_m is None:
        return "not seen"
    if reach.distance_m >= reach.farthest_tried_m:
        return f"over {reach.farthest_tried_m:g}"
    return f"{reach.distance_m:.2f} ({reach.low_m:.2f}–{reach.high_m:.2f})"


def grid(title: str, cells: dict[tuple[str, str], str]) -> TextTable:
    """`cells` are by row and network."""
    names, networks = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    rows = [[name, *(cells.get((name, one), UNDEFINED) for one in networks)] for name in names]
    return TextTable(title, ["", *networks], rows)


def _silent_table(limits: Limits) -> TextTable:
    labels = ["Network", "Class", "Conditions", "Wrong", "Scenario"]
    header = [*labels, "Distance, m", "Angle", "Alert"]
    rows = [
        [
            network,
            one.label,
            one.conditions,
            ", ".join(["missed"] * one.missed + ["false box"] * bool(one.false_detections)),
            one.scenario,
            f"{one.distance_m:.2f}",
            f"{one.angle_deg:g}°",
            f"{one.alert:.2f}",
        ]
        for network in limits.trials
        for one in limits.mildest(network)[:_FAILURES_SHOWN]
    ]
    return TextTable("The mildest silent failures", header, rows, len(labels))


def _holding(network: str, points: Sequence[BreakingPoint]) -> str:
    first = sorted((one for one in points if one.severity), key=lambda one: one.severity or 0)
    held = [
        f"{'down' if one.falls else 'up'} to {one.limit} ({one.condition})"
        for one in first[:_CONDITIONS_NAMED]
    ]
    parts = [f"holds {', '.join(held)}"] if held else []
    for status, words in (("already broken", "is already broken by"), ("never", "withstands")):
        if names := [one.condition for one in points if one.status == status]:
            parts.append(f"{words} {', '.join(names)}")
    return f"{network} {'; it '.join(parts)}."


def _sentences(limits: Limits) -> Iterator[str]:
    for network in dict.fromkeys(one.network for one in limits.breaking_points):
        yield _holding(network, [one for one in limits.breaking_points if one.network == network])
    for network, trials in limits.trials.items():
        found = sum(one.network == network for one in limits.silent_failures)
        yield (
            f"{network}: {found:,} distinct silent failures, on {len(limits.mildest(network))} "
            f"views, in {trials:,} trials that sought them."
        )
    if limits.silent_failures:
        yield f"The mildest form a suite: {limits.path / SILENT_SUITE}"
    yield from limits.notes
    yield from broken_notes(limits.broken)


def limits_page(limits: Limits) -> Page:
    objects = min((one.objects for one in limits.breaking_points), default=0)
    rooms = min((one.rooms for one in limits.reaches), default=0)
    tables = [
        grid(
            f"Where {limits.requirement} stops holding, with 95% intervals, over {objects:,} "
            "objects or more",
            {(one.condition, one.network): _breaking_text(one) for one in limits.breaking_points},
        ),
        grid(
            f"Greatest distance at which it is seen in half of {rooms} rooms, m",
            {(one.label, one.network): _reach_text(one) for one in limits.reaches},
        ),
        _silent_table(limits),
    ]
    return Page([table for table in tables if table.rows], list(_sentences(limits)))
