"""Opens a network from its card, without the host's validation libraries."""

from pathlib import Path

from harness.alert.model import Alert
from harness.core.errors import InputError, unknown_name
from harness.core.files import read_bytes, read_json
from harness.core.locations import NETWORKS
from harness.inference.card import ALERT_FILE, CARD_FILE, Card
from harness.inference.card_parser import card_from
from harness.inference.model import ModelDetector
from harness.inference.monitor import Monitor


def open_network(name: str | Path, threads: int = 1) -> tuple[Card, Monitor]:
    """Takes a built-in network's name, or a folder with a card, its model and perhaps an alert."""
    builtin = {card.parent.name: card.parent for card in sorted(NETWORKS.glob(f"*/{CARD_FILE}"))}
    folder = builtin.get(str(name), Path(name))
    if not (folder / CARD_FILE).is_file():
        problem = unknown_name("network", str(name), builtin)
        raise InputError(f"{problem} Or give a folder with a {CARD_FILE}.")
    card = card_from(read_json(folder / CARD_FILE), folder / CARD_FILE)
    model = read_bytes(folder / card.model)
    alert = Alert.read(folder / ALERT_FILE) if (folder / ALERT_FILE).is_file() else None
    if alert and alert.network != card.fingerprint(model):
        raise InputError(
            f"{folder / ALERT_FILE}: fitted for another network. Refit it, or remove it."
        )
    try:
        return card, Monitor(ModelDetector(card, model, threads), alert)
    except (ValueError, RuntimeError, KeyError) as error:
        raise InputError(f"{folder / card.model}: the runtime cannot load it: {error}") from error
