"""What a baseline keeps so that later runs can meet it: its job, and a copy of its networks.

A machine's speed differs from night to night. Two networks timed in turn meet the same machine.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.analysis.pairing import pair_networks
from harness.analysis.result_set import ResultSet
from harness.conditions.variants import built_in_variant, function_files
from harness.core.errors import InputError
from harness.networks.catalog import BUILTIN, load_networks
from harness.networks.network import Network, network_as_files
from harness.runner.job import FRAMES, SCORING, TIMING, Job, listed, options_in
from harness.runner.plan import Plan, portable, stored_origin
from harness.sources.catalog import DEFAULT_SUITE, stored_name
from harness.store.manifest import Manifest, NetworkRecord

_FOLDER = "networks"
# How the work is shared out and judged is not part of what a result set holds.
_KEPT = options_in(FRAMES, SCORING, TIMING)
_MAY_NAME_CODE = ("conditions", "networks", "reference")


def _as_json(value: Any) -> Any:
    """None for what only Python can give, such as a detector or a function."""
    if isinstance(value, list | tuple):
        return [_as_json(one) for one in value]
    if isinstance(value, Path):
        return portable(value)
    return value if isinstance(value, str | int | float) else None


def _stored_reference(network: Network) -> str | list[None]:
    return stored_origin(network) or [None]


def stored_job(plan: Plan) -> dict[str, Any]:
    job = plan.job
    sources = list(map(stored_name, job.names))
    return {name: _as_json(getattr(job, name)) for name in _KEPT} | {
        "sources": sources or [DEFAULT_SUITE],
        "networks": list(dict.fromkeys(stored_origin(one) or None for one in plan.networks)),
        "reference": job.reference if plan.reference is None else _stored_reference(plan.reference),
        "map": plan.scoring.class_map,
        "simulator": job.simulator if isinstance(job.simulator, str) else [None],
    }


def _worked_out(manifest: Manifest) -> dict[str, Any]:
    """For a result set that holds no job, as those of 0.2.0 and of `score`."""
    settings = manifest.settings
    variants = [built_in_variant(one.name, one.severity) for one in manifest.conditions]
    return {name: getattr(settings, name, None) for name in options_in(SCORING)} | {
        "sources": manifest.sources,
        "images": manifest.images,
        "networks": list(dict.fromkeys(one.origin or None for one in manifest.networks)),
        "conditions": [variant and str(variant) for variant in variants],
        "map": settings.class_map,
        "seed": manifest.seed,
    }


def repeated_job(
    manifest: Manifest, chosen: Mapping[str, Any], names: Sequence[str] = _KEPT
) -> dict[str, Any]:
    """The options of these names that made a result set, but for those that are `chosen` anew."""
    stored = manifest.job or _worked_out(manifest)
    job = {name: stored.get(name) for name in names if chosen.get(name) is None}
    for name, value in job.items():
        if isinstance(value, list | tuple) and None in value:
            raise InputError(
                f"the baseline's {name} were Python objects, which cannot be kept. Give them again."
            )
    # A result set may come from anyone, so the only code that it can name is the project's own.
    for file in function_files(listed([job.get(name) for name in _MAY_NAME_CODE])):
        if not (file.is_file() and file.resolve().is_relative_to(Path.cwd().resolve())):
            raise InputError(
                f"the baseline ran code from {file}, which is not in this folder. "
                "Name it again with --conditions or --network."
            )
    return job


def _as_recorded(network: Network, record: NetworkRecord) -> Network | None:
    """None unless it is the recorded network. Nothing shows that of a Python object."""
    alert = network.alert if record.alert else None
    same = (network.fingerprint, alert and alert.fingerprint) == (record.fingerprint, record.alert)
    return replace(network, alert=alert) if same and not network.run_key else None


def _found_again(manifest: Manifest) -> Iterator[Network]:
    """Those of a result set's model files that are still where they were."""
    for record in manifest.networks:
        if record.runtime not in ("", "Python") and ".py:" not in record.origin:
            # The fingerprint shows later which of the label files was its own.
            for labels in (*Job.of({"labels": (manifest.job or {}).get("labels")}).labels, None):
                with suppress(InputError):
                    yield from load_networks([record.origin], labels, alerts=bool(record.alert))


def files_to_keep(manifest: Manifest, networks: Sequence[Network] = ()) -> dict[str, bytes]:
    """By their path in the baseline. Built-in networks come with eyechart, and need no copy."""
    files = {}
    for network in networks or _found_again(manifest):
        for record in manifest.networks:
            if (same := _as_recorded(network, record)) and not same.origin.startswith(BUILTIN):
                for name, content in (network_as_files(same) or {}).items():
                    files[f"{_FOLDER}/{record.identity}/{name}"] = content
    return files


def counterparts(
    baseline: ResultSet, records: Sequence[NetworkRecord], networks: Sequence[Network]
) -> dict[str, tuple[NetworkRecord, Network]]:
    """By the name of each network that has one: the baseline's, ready to be timed."""
    assert baseline.path is not None
    pairs, found = pair_networks(baseline.manifest.networks, records), {}
    for network in (one for one in networks if one.name in pairs):
        record = baseline.manifest.network(pairs[network.name])
        old = _as_recorded(network, record)
        with suppress(InputError):
            old = old or _as_recorded(
                load_networks([baseline.path / _FOLDER / record.identity])[0], record
            )
        if old and old.runtime == record.runtime:
            name = f"{network.name} (baseline)"
            found[network.name] = record, replace(old, name=name, threads=network.threads)
    return found
