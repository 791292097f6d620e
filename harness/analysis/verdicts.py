"""Two result sets: a verdict for each network, overall and for each condition and class."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harness.analysis.changes import COLUMNS, AccuracyChanges, Change
from harness.analysis.criteria import LATENCY, Tolerances
from harness.analysis.latency import interleaved_change, latency_change
from harness.analysis.pairing import PairedFrames, pair_networks, timing_differs
from harness.analysis.result_set import ResultSet
from harness.core.boxes import Array
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import ALL
from harness.metrics.significance import CONFIDENCE, holm

_BY_GRAVITY = (
    "broken",
    "worse",
    "missing",
    "incomparable",
    "better",
    "inconclusive",
    "new",
    "same",
)
_FRAME = ["scenario", "episode", "frame", "condition", "severity", "file", "time_s"]


def _decide(tests: Sequence[Change]) -> None:
    """Gives each its verdict, with the p-values corrected for their number."""
    for test, p_value in zip(tests, holm(np.array([one.p_value for one in tests])), strict=True):
        test.p_value = p_value
        if abs(test.change) > test.tolerance and p_value < 1 - CONFIDENCE:
            test.verdict = "worse" if test.loss > 0 else "better"
        elif -test.tolerance <= test.low and test.high <= test.tolerance:
            test.verdict = "same"
        else:
            test.verdict = "inconclusive"
        is_large = test.metric != LATENCY and test.is_large_loss
        test.fails = test.verdict == "worse" or (test.verdict == "inconclusive" and is_large)


def _size(change: Change) -> float:
    """In tolerances. A slice counts by its share of the network's frames or objects."""
    if change.metric == ALL:
        return math.inf if change.verdict == "broken" else 0
    return change.share * change.loss / max(change.tolerance, 1e-3)


@dataclass(eq=False)
class Comparison:
    """A is the baseline, and B is judged against it."""

    a: ResultSet
    b: ResultSet
    tolerances: Tolerances = field(default_factory=Tolerances)
    # For a B that is only a part of a job: its networks' names in A. The rest of A is not missed.
    partial: Mapping[str, str] | None = None

    @cached_property
    def pairs(self) -> Mapping[str, str]:
        """The name in A of each network of B that has one."""
        if self.partial is not None:
            return {
                one.name: self.partial[one.name]
                for one in self.b.manifest.networks
                if one.name in self.partial
            }
        return pair_networks(self.a.manifest.networks, self.b.manifest.networks)

    @cached_property
    def frames(self) -> PairedFrames:
        return PairedFrames(self.a, self.b, self.partial is not None)

    @cached_property
    def _compared(self) -> list[str]:
        return [name for name in self.b.networks if self.pairs.get(name) in self.a.networks]

    @cached_property
    def evaluations(self) -> dict[str, tuple[Evaluation, Evaluation]]:
        """By B's names: A's and B's, on the frames that both hold."""
        names = self._compared if self._compared and not self.frames.obstacle else []
        return {name: self.frames.evaluations(self.pairs[name], name) for name in names}

    def _latency(self, name: str) -> Change:
        a, b = self.a, self.b
        old, new = (
            a.latency[a.latency["network"] == self.pairs[name]],
            b.latency[b.latency["network"] == name],
        )
        row = Change(name, metric=LATENCY, a=old["total_ms"].median(), b=new["total_ms"].median())
        timing = [one.manifest.timing or {} for one in (a, b)]
        # The old network was timed with today's libraries, which would hide a slower library.
        interleaved = timing[1].get("baseline", {}).get(name) == a.manifest.network(
            self.pairs[name]
        ).identity and (a.manifest.versions, timing[0].get("runtime")) == (
            b.manifest.versions,
            timing[1].get("runtime"),
        )
        row.reason = timing_differs(a, b) or ""
        if not (row.reason or interleaved or self.frames.sizes_agree):
            row.reason = "timed differently: on frames of another size"
        if row.reason:
            row.verdict = "incomparable"
            return row
        log_ratio = interleaved_change(new) if interleaved else latency_change(old, new)
        row.change, row.low, row.high = map(math.expm1, (log_ratio.value, *log_ratio.interval))
        row.p_value = log_ratio.p_value
        # The change leaves out the machine's own, and A and B are the figures that it is between.
        row.measured_a, row.a = row.a, row.b / (1 + row.change)
        return row

    def _changes_of(self, name: str) -> Iterator[Change]:
        if name in self.b.broken:
            yield Change(name, verdict="broken", reason=self.b.broken[name], fails=True)
        elif name not in self._compared:
            reason = "broken in A" if name in self.pairs else "only in B"
            yield Change(name, verdict="new", reason=reason)
        else:
            if self.frames.obstacle:
                yield Change(name, verdict="incomparable", reason=self.frames.obstacle)
            else:
                unlabelled = Change(
                    name, verdict="inconclusive", reason="these frames have no labels"
                )
                yield from list(AccuracyChanges(name, *self.evaluations[name])) or [unlabelled]
            if self.a.manifest.timing or self.b.manifest.timing:
                yield self._latency(name)

    @cached_property
    def _changes(self) -> list[Change]:
        gone = (
            []
            if self.partial is not None
            else [name for name in self.a.networks if name not in self.pairs.values()]
        )
        changes = [Change(name, verdict="missing", reason="only in A", fails=True) for name in gone]
        # The products are small, and on a busy machine BLAS's threads only wait for each other.
        with threadpool_limits(1):
            changes += [
                row for one in self.b.manifest.networks for row in self._changes_of(one.name)
            ]
        # A network's overall figures are its primary tests, so no slice may weaken them.
        families: dict[str | bool, list[Change]] = {}
        for test in (change for change in changes if not change.verdict):
            test.tolerance = self.tolerances.limit(
                test.criterion, test.network, self.pairs[test.network]
            )
            is_primary = test.is_overall and test.metric != LATENCY
            families.setdefault(test.network if is_primary else test.is_overall, []).append(test)
        for tests in families.values():
            _decide(tests)
        return changes

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For latency, `a` and `b` are p50 in ms at the machine's speed in B, and the change is a
        share of A.
        """
        return pd.DataFrame([vars(change) for change in self._changes], columns=COLUMNS)

    @property
    def regressions(self) -> pd.DataFrame:
        """The rows that fail the gate, the largest loss first."""
        failing = [place for place, change in enumerate(self._changes) if change.fails]
        return self.verdicts.iloc[sorted(failing, key=lambda place: -_size(self._changes[place]))]

    @property
    def incomparable(self) -> pd.DataFrame:
        """Where accuracy could not be compared. Latency or an alert alone does not count."""
        return self.verdicts.query("verdict == 'incomparable' and metric == @ALL")

    @property
    def verdict(self) -> str:
        """The gravest of them. A slice counts only where it has moved."""
        found = {
            change.verdict
            for change in self._changes
            if (change.is_overall or change.verdict in ("worse", "better"))
            and (change.verdict != "incomparable" or change.metric == ALL)
        }
        # A loss that is too large to pass is graver than a network that is gone.
        untested = any(one.fails and one.verdict == "inconclusive" for one in self._changes)
        if untested and found.isdisjoint(("broken", "worse")):
            return "inconclusive"
        return next((verdict for verdict in _BY_GRAVITY if verdict in found), "inconclusive")

    def exit_status(self, allow_incomparable: bool = False) -> int:
        if len(self.regressions):
            return 1
        return 2 if len(self.incomparable) and not allow_incomparable else 0

    @property
    def notes(self) -> list[str]:
        """What was paired with what, what was left out, and whether a Pi was slowed."""
        notes = [
            f"{new} is compared with A's {old}." for new, old in self.pairs.items() if new != old
        ]
        for name, (old, new) in self.evaluations.items():
            if old.confidence != new.confidence:
                notes.append(
                    f"{name} runs at confidence {old.confidence:g} in A "
                    f"and {new.confidence:g} in B."
                )
        for letter, result in (("A", self.a), ("B", self.b)):
            notes += [f"{letter}: {note}" for note in result.manifest.throttling_notes]
        return notes + (self.frames.notes if self._compared else [])

    @cached_property
    def changed_frames(self) -> pd.DataFrame:
        """Frames whose score moved: those that lost most first, and the mildest among them."""
        scores = ["frame_score_a", "frame_score_b"]
        tables = [
            new.frames[_FRAME].assign(
                network=name, frame_score_a=old.frame_score, frame_score_b=new.frame_score
            )[np.abs(new.frame_score - old.frame_score) > 0]
            for name, (old, new) in self.evaluations.items()
        ]
        if not tables:
            return pd.DataFrame(columns=["network", *_FRAME, *scores])
        changed: pd.DataFrame = pd.concat(tables)[["network", *_FRAME, *scores]]
        order = np.lexsort((changed["severity"], changed[scores[1]] - changed[scores[0]]))
        return changed.take(order).reset_index(drop=True)

    @cached_property
    def lost_places(self) -> dict[str, Array]:
        """Among each network's frames in B, those that score lower: in the same order."""
        places = {}
        for name, (old, new) in self.evaluations.items():
            change = new.frame_score - old.frame_score
            order = np.lexsort((new.frames["severity"], change))
            places[name] = self.frames.rows_b[order[change[order] < 0]]
        return places
