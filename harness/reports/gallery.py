"""The frames that the page shows, with their pictures and boxes, as data for its script."""

import base64
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from harness.analysis.examples import FRAME_SLICES, clean_places, example_places, object_slices
from harness.analysis.marks import best_confidences, frame_marks, result_marks
from harness.analysis.result_set import ResultSet
from harness.analysis.verdicts import Comparison
from harness.conditions.variants import variant_name
from harness.core.boxes import Array
from harness.core.drawing import Mark
from harness.metrics.evaluation import Evaluation
from harness.reports.comparison import frame_in_words
from harness.store.pictures import has_boxes, leading_pictures

Json = dict[str, Any]
_MOST_PICTURE_BYTES = 14 * 2**20
_MOST_MARKS = 120_000
_CHANGED_SHOWN = 3


def frames_link(**filters: str | None) -> str:
    """To the gallery, filtered by `network`, `condition`, `label`, `slice` and `outcome`."""
    return f"#frames?{urlencode({name: one for name, one in filters.items() if one is not None})}"


def slice_name(kind: str, value: object) -> str:
    return f"{kind}: {value or 'not given'}"


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def outcomes(evaluation: Evaluation) -> dict[str, Array]:
    """The kinds of frame that the gallery can be narrowed to, as masks."""
    failed = evaluation.failure == 1
    return {
        "failed": failed,
        "silent": failed & (evaluation.warning == 0),
        "warned": (failed | ~evaluation.labelled) & (evaluation.warning == 1),
        "mistaken": failed | (evaluation.missed + evaluation.false_detections > 0),
        "all": np.full(len(failed), True),
    }


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def _views(
    evaluation: Evaluation, places: Array, marks: list[list[Mark]], slices: Mapping[str, Array]
) -> list[Json]:
    """What one network made of each of these frames."""
    best, kinds = best_confidences(evaluation), outcomes(evaluation)

    def box(mark: Mark) -> list[object]:
        missed = mark.kind == "missed"
        confidence = _rounded(best[mark.truth] if missed else mark.confidence, 3)
        corners = [_rounded(edge, 1) or 0 for edge in mark.box]
        names = [name for name, mask in slices.items() if missed and mask[mark.truth]]
        return [mark.kind, mark.text, confidence, corners, names]

    return [
        {
            "boxes": [*map(box, own)],
            "score": _rounded(evaluation.frame_score[place], 3),
            "alert": _rounded(evaluation.alert[place], 3),
            "warning": bool(evaluation.warning[place] == 1),
            "outcomes": [kind for kind, mask in kinds.items() if mask[place]],
        }
        for place, own in zip(places, marks, strict=True)
    ]


class Gallery:
    """A frame whose picture was not kept is shown as its boxes alone."""

    def __init__(self, result: ResultSet, comparison: Comparison | None = None) -> None:
        self._result, self._comparison = result, comparison
        self._first = result.evaluations[result.networks[0]]
        is_of_this_result = comparison and comparison.b.manifest == result.manifest
        self._lost = comparison.lost_places if comparison and is_of_this_result else {}
        self._urls: dict[str, int] = {}
        paths = leading_pictures(result.path, _MOST_PICTURE_BYTES) if result.path else []
        self._files = {path.name: path for path in paths}

    @property
    def changed(self) -> list[str]:
        """The networks that have frames to show before and after."""
        return [name for name, lost in self._lost.items() if len(lost)]

    def _pictures_of(self, evaluation: Evaluation) -> "pd.Series[str]":
        """By place."""
        names = self._result.frames["picture"].loc[evaluation.frames.index]
        return names.reset_index(drop=True).dropna()

    def _picture(self, name: object) -> int | None:
        """Its number on the page, which holds each only once."""
        if not (path := self._files.get(Path(str(name)).name)):
            return None
        return self._urls.setdefault(data_url(path.read_bytes(), "jpeg"), len(self._urls))

    def _places(self) -> Array:
        """The most needed first, as far as the page has room for their boxes."""
        evaluations = self._result.evaluations.values()
        ranks = {name: rank for rank, name in enumerate(self._files)}
        names = pd.concat(map(self._pictures_of, evaluations)).map(lambda name: Path(name).name)
        names = names[names.isin(ranks)]
        pictured = names.map(ranks).sort_values().index.tolist()
        changed = [
            place
            for lost in self._lost.values()
            for place in lost[np.argsort(~np.isin(lost, pictured), kind="stable")][:_CHANGED_SHOWN]
        ]
        chosen = np.array(example_places(self._result, given=[*changed, *pictured]), int)
        places = pd.unique(np.column_stack([chosen, clean_places(self._first)[chosen]]).ravel())
        places = places[places >= 0]
        marks = sum(
            (1 + one.hits + one.missed + one.false_detections)[places] for one in evaluations
        )
        return np.asarray(places[np.cumsum(marks) <= _MOST_MARKS])

    def _frames(self, places: Array) -> list[Json]:
        rows = self._result.frames.loc[self._first.frames.index[places]].to_dict("records")
        index = {place: number for number, place in enumerate(places)}
        kinds = {
            column: kind
            for column, kind in FRAME_SLICES.items()
            if column in self._first.frames and self._first.frames[column].nunique() > 1
        }
        return [
            {
                "name": frame_in_words(row),
                "condition": row["condition"],
                "variant": variant_name(row["condition"], row["severity"]),
                "severity": row["severity"],
                "size": [row["width"], row["height"]],
                "slices": [slice_name(kind, row[column]) for column, kind in kinds.items()],
                "picture": None
                if has_boxes(str(row["picture"]))
                else self._picture(row["picture"]),
                "cleanPicture": self._picture(row.get("clean_picture")),
                "clean": index.get(clean),
            }
            for row, clean in zip(rows, clean_places(self._first)[places], strict=True)
        ]

    def _add_baseline(self, name: str, places: Array, views: list[Json]) -> None:
        if self._comparison and name in self._lost:
            old = self._comparison.evaluations[name][0]
            changed = np.flatnonzero(np.isin(places, self._lost[name]))
            rows = pd.Index(self._comparison.frames.rows_b).get_indexer(pd.Index(places[changed]))
            befores = _views(old, rows, frame_marks(old, rows), {})
            for number, before in zip(changed, befores, strict=True):
                views[number]["before"] = before
                views[number]["outcomes"].append("changed")

    def _totals(self, name: str) -> dict[str, Iterable[int]]:
        """Of each outcome in each variant, over all frames and not only those shown."""
        evaluation = self._result.evaluations[name]
        masks = outcomes(evaluation)
        masks["changed"] = np.isin(np.arange(len(evaluation.frames)), self._lost.get(name, ()))
        return {
            kind: np.bincount(evaluation.variant, mask).astype(int).tolist()
            for kind, mask in masks.items()
        }

    def _network(self, name: str, places: Array) -> Json:
        evaluation = self._result.evaluations[name]
        slices = object_slices(self._result, name)
        views = _views(evaluation, places, result_marks(self._result, name, places), slices)
        for view, picture in zip(views, self._pictures_of(evaluation).reindex(places), strict=True):
            if has_boxes(str(picture)):
                view["drawn"] = self._picture(picture)
        self._add_baseline(name, places, views)
        return {
            "name": name,
            "confidence": evaluation.confidence,
            "alertThreshold": self._result.manifest.network(name).alert_threshold,
            "slices": list(slices),
            "views": views,
            "totals": self._totals(name),
        }

    def data(self) -> Json:
        places, firsts = self._places(), np.unique(self._first.variant, return_index=True)[1]
        variants = self._first.frames[["condition", "severity"]].iloc[firsts].to_numpy()
        return {
            "variants": [[name, variant_name(name, severity)] for name, severity in variants],
            "frames": self._frames(places),
            "networks": [self._network(name, places) for name in self._result.networks],
            "pictures": list(self._urls),
        }
