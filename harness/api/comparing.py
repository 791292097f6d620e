"""The functions that read finished result sets: to compare and replay them."""

from typing import Any

from harness.analysis import criteria
from harness.analysis.playback import Driving
from harness.analysis.ranking import Ranking
from harness.analysis.realism import Realism
from harness.analysis.replay import Replay
from harness.analysis.result_set import ResultSet, load
from harness.analysis.verdicts import Comparison
from harness.core.errors import InputError
from harness.runner.job import Job, PathLike, check_names

ResultLike = ResultSet | PathLike


def opened_result(result: ResultLike) -> ResultSet:
    return result if isinstance(result, ResultSet) else load(result)


def _replay(result: ResultLike, latency_ms: criteria.Numbers, driving: dict[str, Any]) -> Replay:
    check_names(driving, list(vars(Driving())))
    opened = opened_result(result)
    typed = criteria.named_numbers("--latency-ms", latency_ms, opened.networks)
    return Replay(opened, typed, Driving(**driving))


def rank(
    result: ResultLike,
    *,
    max_false_per_frame: float | None = None,
    budget_ms: float = Job.budget_ms,
    latency_ms: criteria.Numbers = None,
    **driving: Any,
) -> Ranking:
    """A result set's networks side by side, each at its own best threshold.

    `latency_ms` replaces measured latencies, by name.
    """
    asked = _replay(result, latency_ms, driving)
    return Ranking(asked.result, budget_ms, asked.typed_latency, asked.driving, max_false_per_frame)


def replay(result: ResultLike, *, latency_ms: criteria.Numbers = None, **driving: Any) -> Replay:
    """A result set's episodes at each network's own frame rate, and at the run's confidences."""
    played = _replay(result, latency_ms, driving)
    if not played.latency_ms:
        raise InputError(
            f"{played.result.path}: no latency was measured. Give --latency-ms NETWORK=MS."
        )
    if not played.possible:
        raise InputError(
            f"{played.result.path}: it has no labelled episode whose frames have times. "
            "Run the `drive` suite, and replay that."
        )
    return played


def realism(simulated: ResultLike, real: ResultLike) -> Realism:
    """How well the first result set predicts the second."""
    return Realism(opened_result(simulated), opened_result(real))


def compare(
    baseline: ResultLike, result: ResultLike, *, tolerances: criteria.Numbers = None
) -> Comparison:
    """Judges `result` against `baseline`."""
    comparison = Comparison(
        opened_result(baseline), opened_result(result), criteria.Tolerances.of(tolerances)
    )
    records = (*comparison.a.manifest.networks, *comparison.b.manifest.networks)
    comparison.tolerances.check_networks([record.name for record in records])
    return comparison
