"""Pairs the networks and the frames of two result sets, and says what cannot be paired."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.conditions.variants import built_in_variant, variant_name
from harness.core.boxes import Array
from harness.core.class_names import class_key
from harness.core.errors import first_few
from harness.metrics.evaluation import CORNERS, Evaluation
from harness.metrics.matching import join
from harness.sources.labelled_clip import follows_boxes
from harness.store.manifest import Manifest, NetworkRecord

_MACHINE = ("device", "processor", "cores", "system", "threads", "blas")


def pair_networks(old: Sequence[NetworkRecord], new: Sequence[NetworkRecord]) -> dict[str, str]:
    """The old name for each new one: by name, then by content, then where only one is left."""
    pairs: dict[str, str] = {}
    for attribute in ("name", "fingerprint"):
        for record in (one for one in new if one.name not in pairs):
            free = (one for one in old if one.name not in pairs.values())
            same = [one for one in free if getattr(one, attribute) == getattr(record, attribute)]
            if same:
                pairs[record.name] = same[0].name
    left = [one.name for one in old if one.name not in pairs.values()]
    came = [one.name for one in new if one.name not in pairs]
    return pairs | ({came[0]: left[0]} if len(left) == len(came) == 1 else {})


def _differences(a: dict[str, object], b: dict[str, object]) -> str | None:
    differing = (
        f"{name} is {a.get(name)} in A and {b.get(name)} in B"
        for name in a | b
        if a.get(name) != b.get(name)
    )
    return "; ".join(differing) or None


def scoring_rules(manifest: Manifest) -> dict[str, object]:
    """Confidence and NMS are not among them: they are part of the network that ships."""
    settings, reference = manifest.settings, manifest.reference
    # By content, since a file may be renamed. Real labels add no rule, as in stored histories.
    model = reference and (
        f"the model {reference.fingerprint:.8}" if reference.fingerprint else "self"
    )
    return ({"--reference": model} if model else {}) | {
        "--partial-labels": settings.partial_labels,
        "--frame-score": settings.frame_score,
        "--failure-threshold": settings.failure_threshold,
        "--map": sorted(
            (class_key(old), class_key(new)) for old, new in settings.class_map.items()
        ),
        "--classes": sorted({class_key(settings.key(name)) for name in settings.classes}),
    }


def timing_basis(result: ResultSet) -> dict[str, object]:
    """All that must agree for two latencies to compare."""
    return {f"the {name}": (result.manifest.timing or {}).get(name) for name in _MACHINE}


def timing_differs(a: ResultSet, b: ResultSet) -> str | None:
    for letter, result in (("A", a), ("B", b)):
        if result.manifest.timing is None:
            return f"{letter} has no latency"
        if result.manifest.throttled:
            return f"the Pi was slowed while {letter} was timed"
    reason = _differences(timing_basis(a), timing_basis(b))
    return reason and f"timed differently: {reason:.300}"


def _hashed(columns: Mapping[str, Any]) -> Array:
    return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()


def _truth_hashes(result: ResultSet, frame_ids: Array) -> Array:
    """Of each frame's boxes, in whatever order they are listed."""
    truth, key = result.truth, result.manifest.settings.key
    columns: dict[str, object] = {name: truth[name].round(1) + 0.0 for name in CORNERS}
    columns |= {
        name: truth[name].astype("category").map(key).astype(str) for name in ("label", "covers")
    }
    sums = np.zeros(frame_ids.max() + 1, np.uint64)
    np.add.at(sums, truth["frame_id"].to_numpy(), _hashed(columns | {"ignore": truth["ignore"]}))
    return np.asarray(sums[frame_ids])


class _Side:
    """One result set's frame variants, each known by what it shows. Every network has the same."""

    def __init__(self, result: ResultSet, other: ResultSet) -> None:
        self.manifest = result.manifest
        self.frames = frames = result.evaluations[result.networks[0]].frames
        self.frame_ids = frames["frame_id"].to_numpy()
        self.places = _hashed({name: frames[name] for name in ("episode_key", "frame")})
        self.by_pixels = all("pixels" in one.frames for one in (result, other))
        pixels = frames["pixels"] if self.by_pixels else self._pixels_by_scenario(other.manifest)
        self.pixels = _hashed({"pixels": pixels})
        self._boxes = _truth_hashes(result, self.frame_ids)
        # A model's labels vary with the machine, or with the network itself. A's serve for both.
        modelled = result.manifest.reference.scenarios if result.manifest.reference else ()
        truth = np.where(frames["scenario"].isin(modelled), np.uint64(1), self._boxes)
        self.contents = _hashed(
            {"pixels": self.pixels, "truth": truth, "labelled": frames["labelled"].to_numpy()}
        )

    def _pixels_by_scenario(self, other: Manifest) -> Array:
        """0.2.0 has one fingerprint for a whole scenario, which shows if it was drawn otherwise."""
        theirs = {(one.name, one.truth): one.pixels for one in other.scenarios}
        redrawn = {
            one.name: one.pixels
            for one in self.manifest.scenarios
            if theirs.get((one.name, one.truth), one.pixels) != one.pixels
        }
        drawing = (
            self.frames["scenario"].astype(object).map(redrawn).where(self.frames["file"] == "")
        )
        return _hashed({"place": self.places, "drawing": drawing.to_numpy(object, na_value="")})

    @property
    def footage(self) -> "pd.Series[Any]":
        """It seeds the dirt and the rain on a video. A still, and any frame of 0.2.0, has none."""
        absent = pd.Series("", self.frames.index)
        return self.frames.get("footage_key", absent).astype(object)

    def version(self, condition: str) -> str:
        """A user's own condition needs none where its pixels are known."""
        record = next(one for one in self.manifest.conditions if one.name == condition)
        is_custom = built_in_variant(record.name, record.severity) is None
        return "" if is_custom and self.by_pixels else record.version

    @cached_property
    def keys(self) -> pd.Index:
        conditions = self.frames["condition"].cat.remove_unused_categories()
        names = {
            name: name if name == CLEAN else f"{name} {self.version(name)} {self.manifest.seed}"
            for name in conditions.cat.categories
        }
        variants = {
            "name": conditions.cat.rename_categories(names),
            "severity": self.frames["severity"],
            "footage": self.footage.where(conditions != CLEAN, ""),
            "boxes": self._boxes * conditions.isin([*filter(follows_boxes, names)]).to_numpy(),
        }
        keys = pd.Series(_hashed({"content": self.contents, "variant": _hashed(variants)}))
        # Equal frames pair in their order.
        return pd.Index(_hashed({"key": keys, "copy": keys.groupby(keys).cumcount()}))

    def variants(self, rows: Array | slice = slice(None)) -> dict[tuple[str, float], None]:
        pairs = self.frames[["condition", "severity"]].iloc[rows].drop_duplicates()
        return dict.fromkeys(map(tuple, pairs.to_numpy()))

    def count(self, rows: Array | slice = slice(None)) -> int:
        """Of source frames."""
        return len(np.unique(self.frame_ids[rows]))


class PairedFrames:
    """The frame variants that A and B both hold, in A's order.

    A `partial` B, such as that of some of a project's tests, may hold few of A's frames.
    """

    def __init__(self, a: ResultSet, b: ResultSet, partial: bool = False) -> None:
        self._a, self._b, self._partial = a, b, partial
        self._old, self._new = _Side(a, b), _Side(b, a)
        in_b = self._new.keys.get_indexer(self._old.keys)
        self.rows_a = np.flatnonzero(in_b >= 0)
        self.rows_b = in_b[self.rows_a]

    def _why_left_out(self, name: str, severity: float) -> str:
        old, new = self._old, self._new
        if (name, severity) not in old.variants() or (name, severity) not in new.variants():
            return f"only in {'A' if (name, severity) in old.variants() else 'B'}"
        if name != CLEAN and old.manifest.seed != new.manifest.seed:
            return f"--seed is {old.manifest.seed} in A and {new.manifest.seed} in B"
        if old.version(name) != new.version(name):
            return f"its version is {old.version(name)} in A and {new.version(name)} in B"
        return "it gives other pixels in B"

    def _variants_left_out(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        paired = self._old.variants(self.rows_a)
        for name, severity in self._old.variants() | self._new.variants():
            if (name, severity) not in paired:
                spelt = variant_name(name, severity)
                by_reason.setdefault(self._why_left_out(name, severity), []).append(spelt)
        return [f"{first_few(names)} ({reason})" for reason, names in by_reason.items()]

    @cached_property
    def obstacle(self) -> str | None:
        """Why the accuracy of the two cannot be compared."""
        if reason := _differences(*(scoring_rules(one.manifest) for one in (self._a, self._b))):
            return reason
        old, new = self._old, self._new
        needed = (min(old.count(), new.count()) if self._partial else old.count()) / 2
        if (common := old.count(self.rows_a)) >= needed:
            return None

        def shared(hashes: str) -> bool:
            return old.count(np.isin(getattr(old, hashes), getattr(new, hashes))) >= needed

        reason = f"the scenes differ: B holds {common:,} of A's {old.count():,} frames"
        if shared("contents") or (
            shared("places") and any(not old.version(name) for name, _ in old.variants())
        ):
            return f"they share no condition: {'; '.join(self._variants_left_out())}"
        if shared("pixels"):
            return f"{reason}, since the rest have other labels"
        if shared("places"):
            return (
                f"{reason}, since the rest have other pixels. "
                "GL drivers differ, so across machines run a recording"
            )
        return reason

    @cached_property
    def notes(self) -> list[str]:
        """What was left out."""
        sides = (("A", self._old, self.rows_a), ("B", self._new, self.rows_b))
        left_out = [
            f"{side.count() - side.count(rows):,} of {letter}'s {side.count():,} frames "
            "(not in the other, or labelled otherwise)"
            for letter, side, rows in sides
            if side.count() > side.count(rows)
        ]
        left_out += self._variants_left_out()
        notes = [f"Left out: {'; '.join(left_out)}."] if left_out and not self.obstacle else []
        if (reference := self._b.manifest.reference) and not self.obstacle:
            own = " Both are scored on A's boxes, so whatever only B finds counts against B."
            notes.append(reference.note + own * (reference.fingerprint is None))
        return notes

    @property
    def sizes_agree(self) -> bool:
        """Whether the typical frame is as large in both, without which latency differs anyway."""
        old, new = (
            (one.frames["width"] * one.frames["height"]).median() for one in (self._old, self._new)
        )
        return bool(abs(new - old) <= 0.25 * old)

    def evaluations(self, old_name: str, new_name: str) -> tuple[Evaluation, Evaluation]:
        """Row for row the same frames and objects, and both scored on the old network's classes."""
        old, new = self._a.evaluations[old_name], self._b.evaluations[new_name]
        in_order = all(
            np.array_equal(rows, np.arange(len(one.frames)))
            for rows, one in ((self.rows_a, old), (self.rows_b, new))
        )
        if (
            in_order
            and old.classes == new.classes
            and np.array_equal(old.matching.truth.boxes, new.matching.truth.boxes)
        ):
            return old, new
        frame_ids = old.frames["frame_id"].to_numpy()[self.rows_a]

        def aligned(result: ResultSet, whole: Evaluation, rows: Array) -> Evaluation:
            frames = whole.frames.iloc[rows]
            row, detection = join(frames.index.to_numpy(), result.detections["row"].to_numpy())
            frames = frames.reset_index(drop=True)
            frames = frames.assign(frame_id=frame_ids, group=whole.group[rows], network=old_name)
            found = result.detections.iloc[detection].assign(row=row)
            tables: dict[str, Any] = {"frames": frames, "truth": self._a.truth, "detections": found}
            return replace(whole, **tables, known=old.known, scoring=old.scoring)

        return aligned(self._a, old, self.rows_a), aligned(self._b, new, self.rows_b)
