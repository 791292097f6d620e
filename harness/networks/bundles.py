"""A loaded network as a folder's files, which load again with nothing left to work out."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from harness.core.files import read_bytes
from harness.inference.card import ALERT_FILE, CARD_FILE
from harness.inference.runtimes import model_as_files
from harness.networks.network import Network
from harness.networks.saved_rcnn import RCNN_FILE, SavedRcnn


def network_files(network: Network) -> list[Path]:
    """Every file that was read for it: model, card, labels and alert."""
    return list(network.files)


def network_as_files(network: Network) -> dict[str, bytes] | None:
    """By name. None for a Python object, and for a model that crashes its runtime."""
    files = {ALERT_FILE: network.alert.to_bytes()} if network.alert else {}
    if isinstance(network.detector, SavedRcnn):
        return files | {RCNN_FILE: read_bytes(network.detector.path)}
    if network.card is None:
        return None
    model_name = Path(network.card.model).name
    card = replace(network.card, name=network.name, model=model_name, confidence=network.confidence)
    resolved = {
        "fingerprint": network.fingerprint,
        "most_boxes": network.most_boxes,
        "inferred": network.inferred,
    }
    text = json.dumps(asdict(card) | {"resolved": resolved}, indent=2) + "\n"
    return files | {CARD_FILE: text.encode(), **model_as_files(model_name, network.model)}
