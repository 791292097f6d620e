"""What a run prints: a row for each network, and with `--details` all the rest."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from harness.analysis.footage import detection_counts
from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.conditions.units import Setting
from harness.conditions.variants import Variant, built_in_variant, variant_name
from harness.core.errors import counted
from harness.metrics.slices import ATTRIBUTES, CLASS
from harness.reports.tables import (
    UNDEFINED,
    TextTable,
    by_condition,
    by_network,
    number,
    sensitivity_with_count,
    side_by_side,
)

_MOST_CLASSES = 12


def _halves(result: ResultSet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The figures on clean frames and on degraded ones, with a row for every network."""
    table = result.by("degraded")
    clean, degraded = (
        table[table["degraded"] == half].set_index("network").reindex(result.networks)
        for half in (False, True)
    )
    return clean, degraded


def _worst_conditions(result: ResultSet) -> list[str]:
    table = result.by("condition").dropna(subset="sensitivity")
    table = table[table["condition"] != CLEAN].sort_values("sensitivity", kind="stable")
    worst = table.drop_duplicates("network").set_index("network").to_dict("index")
    return [
        f"{row['condition']} {row['sensitivity']:.2f}" if (row := worst.get(name)) else UNDEFINED
        for name in result.networks
    ]


def _unlabelled_columns(result: ResultSet) -> dict[str, "pd.Series[float]"]:
    frames = result.frames[~result.frames["labelled"]]
    counts, columns = detection_counts(result), {}
    for title, is_clean in (("Detections a\nclean frame", True), ("A degraded\nframe", False)):
        seen = frames.loc[(frames["condition"] == CLEAN) == is_clean, "network"].value_counts()
        found = counts[(counts["condition"] == CLEAN) == is_clean].groupby("network")["detections"]
        columns[title] = found.sum().reindex(seen.index, fill_value=0) / seen.where(seen > 0)
    return columns | {"Warned\nframes": result.overall["warning_rate"]}


def lead_table(result: ResultSet) -> TextTable:
    """A column that no network has a figure for is left out."""
    overall, names = result.overall, result.networks

    def cells(values: "pd.Series[float]", digits: int = 3) -> list[str]:
        return [number(values.get(name, math.nan), digits) for name in names]

    columns = {"Conf.": [f"{result.manifest.operating_confidence(name):g}" for name in names]}
    if result.frames["labelled"].any():
        clean, degraded = _halves(result)
        points = overall["points_with_alert"].fillna(overall["points"])
        if result.manifest.reference:  # where it saw nothing, a blind network would lead
            points = points.where(overall["objects"] > 0)
        columns |= {
            "Sens.\nclean": cells(clean["sensitivity"]),
            "Sens.\ndegraded": cells(degraded["sensitivity"]),
            "False\n/frame": cells(overall["false_per_frame"]),
            "AP50": cells(overall["ap50"]),
            "Worst\ncondition": _worst_conditions(result),
            "Alert\nAUROC": cells(overall["auroc"]),
            "Points": cells(points),
        }
    else:
        columns |= {title: cells(one) for title, one in _unlabelled_columns(result).items()}
    columns["p90\nms"] = cells(overall["latency_p90_ms"], 1)
    shown = {title: own for title, own in columns.items() if set(own) != {UNDEFINED}}
    rows = [list(row) for row in zip(names, *shown.values(), strict=True)]
    return TextTable("", ["", *shown], rows, is_list=True)


def _spread(counts: "pd.Series[float]") -> str:
    return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (counts.min(), counts.max())))


def _legend(result: ResultSet) -> Iterator[str]:
    if result.frames["labelled"].any():
        halves = zip(("clean", "degraded"), _halves(result), strict=True)
        parts = [
            f"{_spread(half['objects'])} objects in "
            + counted(half["frames"].max(), f"{name} frame")
            for name, half in halves
            if half["frames"].notna().any()
        ]
        yield f"Scored on {', and '.join(parts)}."
        yield "Sens. is sensitivity: the share of objects found, as a mean over classes."
        with_alert = " Points are with the alert, if any." * bool(result.overall["auroc"].count())
        yield f"The other figures are over all frames.{with_alert}"
    if (result.manifest.timing or {}).get("device") == "host":
        yield "Latency is host only: it says nothing about a robot."


def _unlabelled_notes(result: ResultSet) -> Iterator[str]:
    frames = result.frames[~result.frames["labelled"]]
    counts = detection_counts(result) if len(frames) else None
    for name, own in frames.groupby("network", observed=True):
        assert counts is not None
        by_class = counts[counts["network"] == name].groupby("label")["detections"].sum()
        most = ", ".join(f"{count:,} {label}" for label, count in by_class.nlargest(3).items())
        has_alert = own["warning"].notna().any()
        warned = f"{own['warning'].sum():,} warnings" if has_alert else "no alert"
        yield (
            f"{name}: {by_class.sum():,} detections and {warned} in {len(own):,} unlabelled frames."
            + (f" The most: {most}." if most else "")
        )


def _flicker_notes(result: ResultSet) -> Iterator[str]:
    for name, table in result.flicker().groupby("network", sort=False):
        clean = table[table["condition"] == CLEAN]
        flickers, sightings = (clean if len(clean) else table)[["flickers", "sightings"]].sum()
        if sightings:
            yield (
                f"{name}: flicker {flickers / sightings:.1%}. After {flickers:,} of {sightings:,} "
                f"{'clean ' * bool(len(clean))}detections, the object vanished and then returned."
            )


def lead_notes(result: ResultSet) -> list[str]:
    is_camera = any(not scenario.has_depth for scenario in result.manifest.scenarios)
    flicker = _flicker_notes(result) if is_camera else ()
    return [*_legend(result), *_unlabelled_notes(result), *flicker]


def next_steps(result: ResultSet) -> Iterator[str]:
    path = shlex.quote(str(result.path))
    if not result.frames["labelled"].any():
        yield "Next, to score these frames without labels, add --reference NETWORK (or self)."
        return
    reference = result.manifest.reference
    if reference is None or reference.fingerprint:
        yield f"Next, for the network and threshold to ship: eyechart compare {path}"
    if reference and (result.frames["condition"] == CLEAN).any():
        yield f"Next, for the frames most worth labelling: eyechart suggest {path}"


def _meaning(variant: Variant, setting: Setting) -> str:
    """A result set does not hold its worlds' scale, so metres are those of the indoor track."""
    words = variant.describe(setting)
    if words != variant.describe(setting._replace(world_scale=2)):
        words = words.replace("visibility", "visibility indoors, more outdoors")
    return f" ({words})"


def severity_table(result: ResultSet) -> TextTable:
    """Each severity in its own unit, for frames of the typical size."""
    table = by_network("Sensitivity (class mean) by severity", result)
    sizes = result.frames[["width", "height"]].to_numpy(int)
    width, height = sizes[sizes.prod(axis=1).argsort()[len(sizes) // 2]]
    has_depth = all(scenario.has_depth for scenario in result.manifest.scenarios)
    setting = Setting.sized(has_depth, 1, width, height)
    by_variant = result.by("condition", "severity")
    for _, rows in by_variant.groupby(["condition", "severity"], sort=False, observed=True):
        name, severity = rows[["condition", "severity"]].iloc[0]
        variant = built_in_variant(name, float(severity)) if name != CLEAN else None
        meaning = _meaning(variant, setting) if variant and not variant.unit else ""
        cells = map(sensitivity_with_count, rows.to_dict("records"))
        table.rows.append([variant_name(name, severity) + meaning, *cells])
    return table


def slices_table(result: ResultSet) -> TextTable:
    header = ["", "", "Conf.", "Found", "Sensitivity\n(class mean)", "False\na frame", "AP50"]
    part = result.under(CLEAN) if result.slices_on_clean else result
    title = f"{'Clean' if result.slices_on_clean else 'All'} frames, by slice of the objects"
    table, slices = TextTable(title, header, labels=2), part.slices()
    for by in (CLASS, *ATTRIBUTES):
        rows = slices[slices["by"] == by]
        sizes = rows.groupby("slice", sort=False)["objects"].max()
        for name in sizes.nlargest(_MOST_CLASSES).index if by == CLASS else sizes.index:
            for place, row in enumerate(rows[rows["slice"] == name].to_dict("records")):
                rates = (number(row[one]) for one in ("sensitivity", "false_per_frame", "ap50"))
                confidence = f"{result.manifest.operating_confidence(row['network']):g}"
                found = f"{row['hits']:,}/{row['objects']:,}"
                table.rows.append([name * (place == 0), row["network"], confidence, found, *rates])
    return table


def flicker_by_condition(result: ResultSet) -> TextTable:
    title = "Flicker: the share of detections after which the object vanishes and returns"
    table, flicker = by_network(title, result), result.flicker()
    for _, rows in flicker.groupby(["condition", "severity"], sort=False, observed=True):
        cells = [
            f"{row['flicker_rate']:.1%} of {row['sightings']:,}" if row["sightings"] else UNDEFINED
            for row in rows.to_dict("records")
        ]
        table.rows.append([variant_name(*rows[["condition", "severity"]].iloc[0]), *cells])
    return table if len(flicker) else replace(table, rows=[])


def detail_tables(result: ResultSet) -> list[TextTable]:
    tables = [side_by_side(result)]
    if result.overall["objects"].any():
        if len(result.manifest.conditions) > 1:
            tables += [by_condition(result), severity_table(result)]
        tables.append(slices_table(result))
    return [table for table in (*tables, flicker_by_condition(result)) if table.rows]


def weak_slice_notes(result: ResultSet) -> list[str]:
    weak = ((name, one) for name in result.networks for one in result.weakest_slices(name))
    return [f"{name} is weak on {one}" for name, one in weak]
