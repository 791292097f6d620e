"""Merges the tests' result sets into as few ordinary ones as can hold them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.analysis.pairing import scoring_rules
from harness.analysis.result_set import ResultSet
from harness.core.machine import flags_over
from harness.runner.frame_table import as_categories
from harness.runner.pictures import pooled_pictures
from harness.store.pictures import PICTURE_COLUMNS

_VARIANT = ["condition", "severity"]


def _concatenated(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table, names = pd.concat(tables, ignore_index=True), tables[0].select_dtypes("category")
    return table.assign(**{str(name): as_categories(table[name].tolist()) for name in names})


def _shifted(
    part: ResultSet, table: pd.DataFrame, column: str, firsts: dict[str, int]
) -> pd.DataFrame:
    """`column` counts through the part's scenarios, and will count through the merged ones."""
    own = part.frames.groupby("scenario", observed=True)[column].min()
    shifts = {name: firsts[str(name)] - first for name, first in own.items()}
    return table.assign(**{column: table[column] + table["scenario"].map(shifts).astype(int)})


def _united(values: Sequence[Sequence[object]]) -> list[object]:
    """In the order that they first come."""
    return list({repr(one): one for own in values for one in own}.values())


def merged(parts: Sequence[ResultSet]) -> tuple[ResultSet, dict[str, bytes]]:
    """And its pictures. The parts' scenarios of one name must be the same."""
    manifests = [part.manifest for part in parts]
    lists = ("sources", "scenarios", "conditions", "networks", "notes")
    fields = {name: tuple(_united([getattr(one, name) for one in manifests])) for name in lists}
    manifest = manifests[0].model_copy(update=fields, deep=True)
    for name in ("sources", "networks", "conditions") if manifest.job else ():
        chosen = [(one.job or {})[name] for one in manifests]
        manifest.job = {**(manifest.job or {}), name: _united(chosen) if all(chosen) else []}
    if manifest.reference:
        modelled = [one.reference.scenarios for one in manifests if one.reference]
        manifest.reference.scenarios = tuple(map(str, _united(modelled)))
    if manifest.timing:
        flags = [(one.timing or {}).get("throttled") for one in manifests]
        manifest.timing["throttled"] = flags_over(flags)
        manifest.timing["baseline"] = {
            name: old for one in manifests for name, old in (one.timing or {})["baseline"].items()
        }

    ends = np.cumsum([0, *(record.frames for record in manifest.scenarios)])
    firsts = {record.name: int(end) for record, end in zip(manifest.scenarios, ends, strict=False)}
    frames, detections, latency, rows, rounds = [], [], [], 0, 0
    for part in parts:
        own = _shifted(part, _shifted(part, part.frames, "frame_id", firsts), "group", firsts)
        frames.append(own.assign(**{name: f"{part.path}/" + own[name] for name in PICTURE_COLUMNS}))
        detections.append(part.detections.assign(row=part.detections["row"] + rows))
        latency.append(part.latency.assign(round=part.latency["round"] + rounds))
        rows, rounds = rows + len(own), rounds + part.latency["round"].nunique()
    truths = {
        name: own
        for part in parts
        for name, own in _shifted(part, part.truth, "frame_id", firsts).groupby(
            "scenario", observed=True
        )
    }
    truth = _concatenated([*truths.values()] or [parts[0].truth]).sort_values(
        "frame_id", kind="stable"
    )
    whole = ResultSet(
        manifest,
        _concatenated(frames),
        truth,
        _concatenated(detections),
        pd.concat(latency, ignore_index=True),
    )

    order = ["network", *_VARIANT, "frame_id"]
    result = whole.with_rows(
        whole.frames.drop_duplicates(order).sort_values(order).index.to_numpy()
    )
    return result, pooled_pictures(result)


def pools(results: Sequence[ResultSet]) -> list[list[ResultSet]]:
    """Networks share a result set where they saw the same frames, under the same rules."""
    by_network: dict[tuple[str, str, str], list[ResultSet]] = defaultdict(list)
    meanings: dict[str, object] = {}
    for result in results:
        manifest = result.manifest
        # Two scenarios of one name cannot be in one result set.
        namesakes = [one for one in manifest.scenarios if meanings.setdefault(one.name, one) != one]
        device = (manifest.timing or {}).get("device")
        rules = repr((manifest.settings, scoring_rules(manifest), manifest.seed, device, namesakes))
        for record in manifest.networks:
            by_network[rules, record.name, record.identity].append(result.select([record.name]))
    by_frames: dict[object, list[ResultSet]] = defaultdict(list)
    for (rules, name, _), parts in by_network.items():
        cells = pd.concat(
            [part.frames[["scenario", *_VARIANT]].drop_duplicates() for part in parts]
        )
        key: object = rules, frozenset(map(tuple, cells.to_numpy()))
        while any(name in part.networks for part in by_frames[key]):
            key = key, name  # two networks of one name
        by_frames[key] += parts
    return list(by_frames.values())
