"""A baseline keeps a copy of its networks, so that later runs can time old and new in turn.

A machine's speed differs from night to night. Two networks timed in turn meet the same machine.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from harness.analysis.pairing import pair_networks
from harness.analysis.result_set import ResultSet
from harness.core.errors import InputError
from harness.networks.bundles import network_as_files
from harness.networks.catalog import BUILTIN, load_networks
from harness.networks.network import Network
from harness.runner.job import Job
from harness.store.manifest import Manifest, NetworkRecord

_FOLDER = "networks"


def _as_recorded(network: Network, record: NetworkRecord) -> Network | None:
    """None unless it is the recorded network. Nothing shows that of a Python object."""
    alert = network.alert if record.alert else None
    same = (network.fingerprint, alert and alert.fingerprint) == (record.fingerprint, record.alert)
    return replace(network, alert=alert) if same and not network.run_key else None


def _found_again(manifest: Manifest) -> Iterator[Network]:
    """Those of a result set's model files that are still where they were."""
    for record in manifest.networks:
        if record.runtime not in ("", "Python") and ".py:" not in record.origin:
            with suppress(InputError):
                labels = Job.of({"labels": (manifest.job or {}).get("labels")}).labels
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
