"""Two result sets: a verdict for each network, condition and metric."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harness.analysis import comparable
from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA, LATENCY
from harness.analysis.latency import latency_change
from harness.analysis.result_set import ResultSet
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import figures
from harness.metrics.significance import CONFIDENCE, Estimate, holm
from harness.metrics.summary import ALL

REGRESSIONS = ("broken", "missing", "worse")
_BY_GRAVITY = (*REGRESSIONS, "incomparable", "better", "inconclusive", "new", "same")
_FRAME = ["network", "episode_key", "frame", "condition", "severity"]


@dataclass
class _Row:
    network: str
    condition: str = ALL
    metric: str = ALL
    verdict: str = ""
    reason: str = ""
    a: float = nan
    b: float = nan
    change: float = nan
    low: float = nan
    high: float = nan
    p_value: float = nan


def _figures(evaluation: Evaluation) -> pd.DataFrame:
    rows = pd.concat(
        [figures(evaluation).assign(condition=ALL), figures(evaluation, ["condition"])]
    )
    return rows.set_index(rows["condition"].astype(str))[list(ACCURACY_METRICS)]


def _accuracy_rows(
    network: str, a: Evaluation, b: Evaluation, reasons: Mapping[str, str | None]
) -> Iterator[_Row]:
    values = [_figures(evaluation) for evaluation in (a, b)]
    alerts = [not np.isnan(evaluation.alert).all() for evaluation in (a, b)]
    for condition, reason in reasons.items():
        if reason:
            yield _Row(network, condition, verdict="incomparable", reason=reason)
            continue
        old, new = (
            Bootstrap(one, ((one.frames["condition"] == condition) | (condition == ALL)).to_numpy())
            for one in (a, b)
        )
        for metric in ACCURACY_METRICS:
            before, after = (float(table[metric][condition]) for table in values)
            if CRITERIA[metric].needs_alert and alerts[0] != alerts[1] and condition == ALL:
                why = f"{'B' if alerts[0] else 'A'} has no alert"
                yield _Row(network, condition, metric, "incomparable", why, before, after)
            elif not math.isnan(before + after):
                moved = new.samples(metric) - old.samples(metric)
                change = old.estimate(after - before, moved)
                # Identical answers need no sample to show that nothing moved.
                low, high = (
                    (0, 0) if after == before and not np.nansum(np.abs(moved)) else change.interval
                )
                too_few = f"a verdict needs 3 episodes, and these frames have {old.units}"
                yield _Row(
                    network,
                    condition,
                    metric,
                    "",
                    too_few if math.isnan(low) and old.units < 3 else "",
                    before,
                    after,
                    after - before,
                    low,
                    high,
                    change.p_value,
                )


def _latency_row(network: str, a: ResultSet, b: ResultSet) -> _Row:
    samples = [result.latency[result.latency["network"] == network] for result in (a, b)]
    before, after = (float(one["total_ms"].median()) for one in samples)
    if reason := comparable.timing_differs(a, b):
        return _Row(network, ALL, LATENCY, "incomparable", reason, before, after)
    log_ratio: Estimate = latency_change(*samples)
    change, low, high = (math.expm1(value) for value in (log_ratio.value, *log_ratio.interval))
    return _Row(network, ALL, LATENCY, "", "", before, after, change, low, high, log_ratio.p_value)


def _network_rows(
    network: str, a: ResultSet, b: ResultSet, reasons: Mapping[str, str | None]
) -> Iterator[_Row]:
    if network in b.broken:
        yield _Row(network, verdict="broken", reason=b.broken[network])
    elif network not in b.networks:
        yield _Row(network, verdict="missing", reason="only in A; networks are paired by name")
    elif network not in a.networks:
        yield _Row(
            network, verdict="new", reason="broken in A" if network in a.broken else "only in B"
        )
    else:
        reason = comparable.frames_differ(a.manifest, b.manifest) or comparable.scoring_differs(
            a.manifest, b.manifest, network
        )
        if reason:
            yield _Row(network, verdict="incomparable", reason=reason)
        else:
            unlabelled = _Row(network, verdict="inconclusive", reason="these frames have no labels")
            yield from list(
                _accuracy_rows(network, a.evaluations[network], b.evaluations[network], reasons)
            ) or [unlabelled]
        if a.manifest.timing or b.manifest.timing:
            yield _latency_row(network, a, b)


def _condition_reasons(a: ResultSet, b: ResultSet) -> dict[str, str | None]:
    if not (a.networks and b.networks):
        return {}
    names = dict.fromkeys(record.name for result in (a, b) for record in result.manifest.conditions)
    reasons = {name: comparable.condition_differs(a, b, name) for name in names}
    # A lone condition is the whole, and is not tested twice.
    return {ALL: next(filter(None, reasons.values()), None)} | (reasons if len(names) > 1 else {})


def _decide(row: _Row, tolerance: float) -> str:
    if abs(row.change) > tolerance and row.p_value < 1 - CONFIDENCE:
        return "better" if (row.change > 0) == CRITERIA[row.metric].higher_is_better else "worse"
    return "same" if -tolerance <= row.low and row.high <= tolerance else "inconclusive"


@dataclass(eq=False)
class Comparison:
    """A is the baseline, and B is judged against it."""

    a: ResultSet
    b: ResultSet
    tolerances: Mapping[str, float]

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For latency, `a` and `b` are p50 in ms, and the change is a share of A."""
        reasons = _condition_reasons(self.a, self.b)
        names = dict.fromkeys(
            record.name for result in (self.a, self.b) for record in result.manifest.networks
        )
        # The products are small, and on a busy machine BLAS's threads only wait for each other.
        with threadpool_limits(1):
            rows = [row for name in names for row in _network_rows(name, self.a, self.b, reasons)]
        # Latency has few rounds and few tests; among hundreds of accuracy tests it could never
        # count.
        for family in ((LATENCY,), ACCURACY_METRICS):
            tested = [row for row in rows if not row.verdict and row.metric in family]
            for row, corrected in zip(
                tested, holm(np.array([row.p_value for row in tested])), strict=True
            ):
                row.p_value = corrected
                row.verdict = _decide(row, self.tolerances[row.metric])
        table = pd.DataFrame([vars(row) for row in rows], columns=list(_Row.__annotations__))
        return table.assign(tolerance=table["metric"].map(self.tolerances))

    @property
    def regressions(self) -> pd.DataFrame:
        return self.verdicts[self.verdicts["verdict"].isin(REGRESSIONS)]

    @property
    def incomparable(self) -> pd.DataFrame:
        """Where accuracy could not be compared. Latency or an alert alone does not count."""
        return self.verdicts[
            (self.verdicts["verdict"] == "incomparable") & (self.verdicts["metric"] == ALL)
        ]

    @property
    def verdict(self) -> str:
        """The gravest of them."""
        found = {*self.verdicts["verdict"]} - {"incomparable"} | {*self.incomparable["verdict"]}
        return next((verdict for verdict in _BY_GRAVITY if verdict in found), "inconclusive")

    def exit_status(self, allow_incomparable: bool = False) -> int:
        if len(self.incomparable) and not allow_incomparable:
            return 2
        return 1 if len(self.regressions) else 0

    @cached_property
    def changed_frames(self) -> pd.DataFrame:
        """Comparable frames whose score moved: those that lost most first, and the mildest among
        them.
        """
        tested = self.verdicts[self.verdicts["metric"].isin(ACCURACY_METRICS)]
        refused = self.incomparable["condition"][self.incomparable["condition"] != ALL]
        old, new = (
            frames.loc[
                frames["network"].isin(tested["network"]) & ~frames["condition"].isin(refused),
                [*_FRAME, "scenario", "episode", "frame_score"],
            ].drop_duplicates(_FRAME)
            for frames in (self.a.frames, self.b.frames)
        )
        both = new.merge(old[[*_FRAME, "frame_score"]], on=_FRAME, suffixes=("_b", "_a"))
        both["change"] = both["frame_score_b"] - both["frame_score_a"]
        changed = both[both["change"].abs() > 0].sort_values(["change", "severity"], kind="stable")
        columns = [
            "network",
            "scenario",
            "episode",
            "frame",
            "condition",
            "severity",
            "frame_score_a",
            "frame_score_b",
        ]
        return changed[columns].reset_index(drop=True)
