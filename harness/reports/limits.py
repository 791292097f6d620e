"""Breaking points, distances and silent failures as tables and sentences."""

import re
import shlex
from collections.abc import Iterator, Sequence

from harness.conditions.catalog import CLEAN, MILDEST, WORST
from harness.conditions.variants import parse_conditions
from harness.reports.tables import UNDEFINED, Page, TextTable, broken_notes
from harness.store.limits import SILENT_SUITE, BreakingPoint, Cover, Limits, Reach

_FAILURES_SHOWN, _CONDITIONS_NAMED = 5, 3
_DOUBTFUL_CLOSE_UP = 0.8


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
        return f"over {reach.farthest_tried_m:.3g}"
    digits = 1 if reach.farthest_tried_m > 10 else 2
    return f"{reach.distance_m:.{digits}f} ({reach.low_m:.{digits}f}–{reach.high_m:.{digits}f})"


def _metres(distance_m: float) -> str:
    return f"{distance_m:.0f} m" if distance_m >= 10 else f"{distance_m:.2g} m"


def _under(condition: str) -> str:
    """`in 30 m of fog` of `fog:30m`."""
    (variant,) = parse_conditions([condition])
    if variant.name == "fog (m)":
        return f"in {variant.severity:g} m of fog"
    return f"under {variant}"


def _how_far(reach: Reach) -> str:
    if reach.distance_m is None:
        return "at no distance"
    over = "over " * (reach.distance_m >= reach.farthest_tried_m)
    return f"to {over}{_metres(reach.distance_m)}"


def _sight(limits: Limits, clear: Reach) -> str:
    """All that one network does with one of the user's classes, in a sentence."""
    whose = clear.network, clear.label
    if clear.distance_m is None:
        return (
            f"{clear.network} sees no {clear.label} in half of the scenes, at any distance. Check "
            "the cut-outs, and that its class of that name means these objects."
        )
    parts = [
        f"sees {'an' if clear.label[0].lower() in 'aeiou' else 'a'} {clear.label} {_how_far(clear)}"
    ]
    parts += [
        f"{_how_far(one)} {_under(one.condition)}"
        for one in limits.reaches
        if (one.network, one.label) == whose and one.condition != CLEAN
    ]
    parts += [
        f"until {'over ' * (one.hidden >= one.most_tried)}{one.hidden:.0%} is hidden"
        for one in limits.covers
        if (one.network, one.label) == whose and one.hidden is not None
    ]
    return f"{clear.network} {', '.join(parts[:-1])}, and {parts[-1]}."


def _lead(limits: Limits) -> list[str]:
    clear = [one for one in limits.reaches if one.outdoors and one.condition == CLEAN]
    meaning = (
        f"That is in half of the simulated scenes, through a camera of {limits.camera}. "
        "For a safety margin, use the distance for 9 in 10. Fog also hides distractions, so where "
        "it seems to help, plan with the clear figure."
    )
    return [*(_sight(limits, one) for one in clear), meaning] if clear else []


def _cover_text(cover: Cover) -> str:
    if cover.hidden is None:
        return "not seen"
    return f"{cover.hidden:.0%} ({cover.low:.0%}–{cover.high:.0%})"


def _outdoor_table(limits: Limits) -> TextTable:
    cells, reaches = {}, [one for one in limits.reaches if one.outdoors]
    for one in reaches:
        name = one.label if one.condition == CLEAN else f"{one.label} {_under(one.condition)}"
        cells[f"{name}: in half of the scenes, m", one.network] = _reach_text(one)
        sure = "never" if one.sure_m is None else f"{one.sure_m:.3g}"
        cells[f"{name}: in 9 of 10, m", one.network] = sure
    for cover in limits.covers:
        row = f"{cover.label} at {_metres(cover.distance_m)}: share hidden"
        cells[row, cover.network] = _cover_text(cover)
    scenes = min((one.rooms for one in reaches), default=0)
    return grid(f"How far it is seen outdoors, with 95% intervals, over {scenes} scenes", cells)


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
    for status, words in (
        ("already broken", "is already broken by"),
        ("never", f"withstands severity {WORST} of"),
    ):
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
    for cover in limits.covers:
        if cover.found_unhidden < _DOUBTFUL_CLOSE_UP:
            yield (
                f"{cover.network} finds each {cover.label} in only {cover.found_unhidden:.0%} of "
                f"{cover.scenes} clear views at {_metres(cover.distance_m)}. Poor cut-outs would "
                "do that too, so look at them."
            )
    yield from limits.notes
    for path in (shlex.quote(str(limits.path / scene)) for scene in limits.scenes):
        yield f"See the scenes and their cut-outs: eyechart preview {path}"
    if limits.scenes:
        folder = shlex.quote(str(limits.path))
        yield f"Find the greatest speed that stops in time: eyechart replay {folder}"
    yield from broken_notes(limits.broken)


def limits_page(limits: Limits) -> Page:
    objects = min((one.objects for one in limits.breaking_points), default=0)
    on_track = [one for one in limits.reaches if not one.outdoors]
    rooms = min((one.rooms for one in on_track), default=0)
    tables = [
        _outdoor_table(limits),
        grid(
            f"Where {limits.requirement} stops holding, with 95% intervals, over {objects:,} "
            "objects or more",
            {(one.condition, one.network): _breaking_text(one) for one in limits.breaking_points},
        ),
        grid(
            f"Greatest distance at which the track's object is seen in half of {rooms} rooms, m",
            {(one.label, one.network): _reach_text(one) for one in on_track},
        ),
        _silent_table(limits),
    ]
    return Page([table for table in tables if table.rows], list(_sentences(limits)), _lead(limits))
