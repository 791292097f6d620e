"""Fits alerts: runs the networks for their features, then splits by episode and trains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.alert.classifier import fit_classifier, sigmoid
from harness.alert.model import Alert, logits
from harness.boxes import Array
from harness.conditions.variants import in_order
from harness.errors import InputError
from harness.metrics import alerts
from harness.metrics.groups import Groups
from harness.networks.network import Network
from harness.runner.accuracy import accuracy_pass
from harness.runner.assemble import assemble, table_builder
from harness.runner.plan import Plan, failure_meaning
from harness.runner.progress import Progress
from harness.runner.provenance import new_manifest
from harness.runner.work import Unit
from harness.scoring.judged import Judged

FITTING_SUITE = "alert-fitting"
_SHARES = {"training": 0.76, "calibration": 0.14, "held-out": 0.1}
_LEAST_OF_EACH = 10
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Observed:
    """One network's features, row for row with its judged frames."""

    network: Network
    judged: Judged
    features: dict[str, Array]


def _thinned(units: Sequence[Unit], seed: int) -> list[Unit]:
    """Many scenes under a few conditions each teach more than a few scenes under all."""
    share = _MOST_ROWS / sum(len(unit.clip) * len(unit.variants) for unit in units)
    rng = np.random.default_rng(seed)
    thinned = []
    for unit in units:
        kept = rng.permutation(len(unit.variants))[: max(1, round(share * len(unit.variants)))]
        thinned.append(replace(unit, variants=in_order(unit.variants[place] for place in kept)))
    return thinned


def observe(
    plan: Plan, feature_sets: tuple[str, ...], workers: int, progress: Progress
) -> list[Observed]:
    for network in plan.networks:
        if "mean_max_std" in feature_sets and network.card and not network.card.features:
            raise InputError(
                f"{network.name}: has no backbone layer to pool. Name one in its card's `features`."
            )
    networks = tuple(
        replace(one, confidence=failure_meaning(one, plan.job.scoring).confidence)
        for one in plan.networks
    )
    units = [
        replace(unit, networks=networks, features=feature_sets)
        for unit in _thinned(plan.units(1), plan.job.seed)
    ]
    done = accuracy_pass(units, workers, progress)
    for name, error in done.broken.items():
        raise InputError(f"{name} failed to run: {error}")
    result, order = (
        assemble(new_manifest(plan.job.scoring), plan.networks, done),
        table_builder(done).rows.order,
    )
    return [
        Observed(
            network,
            result.judged[network.name],
            {
                name: np.concatenate(
                    [one.features.pop((network.name, name)) for one in done.results]
                )[order]
                for name in feature_sets
            },
        )
        for network in plan.networks
    ]


def split_by_episode(judged: Judged, shares: dict[str, float], seed: int) -> dict[str, Array]:
    """Rows for each part. Every variant of every frame of an episode lands in one."""
    keys, episode = np.unique(judged.frames["episode_key"].to_numpy(str), return_inverse=True)
    place = (np.random.default_rng(seed).permutation(len(keys)) + 0.5) / len(keys)
    part = np.searchsorted(np.cumsum(list(shares.values())), place)[episode]
    return {
        name: np.flatnonzero((part == number) & ~np.isnan(judged.failure))
        for number, name in enumerate(shares)
    }


def _require_both_classes(name: str, failure: Array, parts: dict[str, Array]) -> None:
    for part, rows in parts.items():
        failures = int(failure[rows].sum())
        if min(failures, len(rows) - failures) < _LEAST_OF_EACH:
            raise InputError(
                f"{name}: too little to fit on. The {part} episodes hold {failures} failures and "
                f"{len(rows) - failures} successes, "
                f"and {_LEAST_OF_EACH} of each are needed. Give more frames, or other --conditions."
            )


def _held_out_figures(
    failure: Array, output: Array, variant: Array, threshold: float
) -> dict[str, float]:
    everything, warning = Groups(np.zeros(len(failure), int), 1), output > threshold
    auroc, auprc = alerts.ranking_areas(failure, output, everything)
    figures = {
        "frames": len(failure),
        "failures": failure.sum(),
        "auroc": auroc[0],
        "auroc_within": alerts.auroc_within(failure, output, everything, variant)[0],
        "auprc": auprc[0],
        "calibration_error": alerts.calibration_error(failure, output, everything)[0],
        "true_warning_rate": warning[failure == 1].mean(),
        "false_warning_rate": warning[failure == 0].mean(),
        "points": alerts.points(failure).mean(),
        "points_with_alert": alerts.points(failure, warning).mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def fit_alert(observed: Observed, features: str, seed: int) -> Alert:
    judged, values = observed.judged, observed.features[features]
    parts = split_by_episode(judged, _SHARES, seed)
    _require_both_classes(observed.network.name, judged.failure, parts)
    training, calibration, held_out = parts.values()
    layers = fit_classifier(values, judged.failure, training, calibration, seed)
    threshold = alerts.break_even()
    output = sigmoid(logits(layers, values[held_out].astype(np.float32)))
    return Alert(
        observed.network.fingerprint,
        failure_meaning(observed.network, judged.scoring),
        features,
        layers,
        threshold,
        frozenset(judged.frames["episode_key"].iloc[np.concatenate([training, calibration])]),
        _held_out_figures(judged.failure[held_out], output, judged.variant[held_out], threshold),
    )


def fit_alerts(plan: Plan, features: str, workers: int, progress: Progress) -> Iterator[Alert]:
    """One for each of the plan's networks."""
    for done, observed in enumerate(observe(plan, (features,), workers, progress)):
        progress("Fitting", done, len(plan.networks))
        yield fit_alert(observed, features, plan.job.seed)
    progress("Fitting", len(plan.networks), len(plan.networks))
