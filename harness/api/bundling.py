"""`harness.bundle`: writes a network as it was benchmarked, for `harness.robot.Group` to load."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.api.project import job_for
from harness.core.boxes import LOWEST_CONFIDENCE
from harness.core.errors import InputError
from harness.core.writer import Writer
from harness.inference.card import ALERT_FILE, CARD_FILE
from harness.networks.catalog import NetworkLike, load_networks
from harness.networks.network import Network, network_as_files
from harness.runner.job import Job, PathLike, check_names
from harness.runner.plan import with_chosen_alerts

BUNDLE_OPTIONS = ("labels", "input_sizes", "alerts", "use_alerts", "confidence")


def _one_network(wanted: NetworkLike, job: Job) -> Network:
    networks = load_networks([wanted], job.labels, job.use_alerts, job.input_sizes)
    if len(networks) > 1:
        names = ", ".join(network.name for network in networks)
        raise InputError(f"a bundle holds one network, and this is {len(networks)}: {names}.")
    (network,) = networks
    if network.card is None:
        problem = f"{network.name} is not a TFLite, ONNX or NCNN model. Export it as one."
        raise InputError(network.inferred.get("fault", problem))
    return network


def _check_alert(network: Network) -> None:
    """A robot must not be sent a useless alert, nor lose its alert without a word."""
    if network.alert is None:
        return
    words = ["eyechart", "alert", "fit", "--network", network.origin or network.name]
    words += ["--labels", str(network.labels)] if network.labels else []
    words += ["--confidence", f"{network.confidence:g}", "--out", "alerts"]
    remedy = f"Run `{shlex.join(words)}` and give the --alert that it prints, or add --no-alert."
    if network.alert.network != network.fingerprint:
        raise InputError(f"{network.name}: its alert was fitted for another network. {remedy}")
    if (fitted := network.alert.meaning.confidence) != network.confidence:
        raise InputError(
            f"{network.name}: its alert was fitted with --confidence {fitted:g}, and does not hold "
            f"at {network.confidence:g}. {remedy}"
        )


def bundle(network: NetworkLike, out: PathLike, *, overwrite: bool = False, **options: Any) -> Path:
    """Writes the model, its resolved card and its alert into the folder `out`, and returns that.

    `options` are `labels`, `input_sizes`, `alerts`, `use_alerts`, `confidence` and `project`.
    """
    check_names(options, [*BUNDLE_OPTIONS, "project"])
    # A project's alerts and sizes are for all its networks, so only those typed here count.
    job = job_for("bundle", (), options | {"networks": [network]}, ("labels", "confidence"))
    confidence = job.scoring.confidence
    if confidence is not None and confidence < LOWEST_CONFIDENCE:
        raise InputError(f"--confidence {confidence:g}: the lowest is {LOWEST_CONFIDENCE}.")
    loaded = _one_network(network, job)
    (chosen,) = with_chosen_alerts([loaded], job.alerts if job.use_alerts else ())
    chosen = replace(chosen, confidence=confidence or chosen.confidence)
    _check_alert(chosen)

    folder, files = Path(out).expanduser(), network_as_files(chosen) or {}
    writer = Writer("bundle", (*chosen.files, *job.alerts), overwrite)
    for name in {*files, ALERT_FILE}:
        writer.check(folder / name, costly=True)
    # The card goes last, since it marks the folder as a network.
    for name in sorted(files, key=lambda name: name == CARD_FILE):
        writer.write(folder / name, files[name], costly=True)
    if chosen.alert is None:
        (folder / ALERT_FILE).unlink(missing_ok=True)  # an earlier bundle's
    return folder
