"""Opens a network from its card, without the host's validation libraries."""

from pathlib import Path
from typing import Any

from harness.alert.model import Alert
from harness.core.errors import InputError, unknown_name
from harness.core.files import check_version, read_bytes, read_json
from harness.core.locations import NETWORKS
from harness.inference.card import (
    ALERT_FILE,
    CARD_FILE,
    CARD_VERSION,
    Card,
    Decoding,
    Preprocessing,
)
from harness.inference.model import ModelDetector
from harness.inference.monitor import Monitor


def card_from(content: Any, place: Path) -> Card:
    def tuples(fields: dict[str, Any]) -> dict[str, Any]:
        return {
            k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()
        }

    try:
        check_version(place, content.get("format_version", CARD_VERSION), CARD_VERSION)
        spec = dict(content["preprocessing"])
        # As floats, like the host's reader, or the fingerprint would differ.
        spec |= {name: [*map(float, spec[name])] for name in ("mean", "std") if spec.get(name)}
        parts: dict[str, Any] = {
            "preprocessing": Preprocessing(**tuples(spec)),
            "decoding": Decoding(**content["decoding"]),
        }
        return Card(**tuples(content) | parts)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{place}: not a network's card ({error!r}). Check it with `eyechart inspect`."
        ) from error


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
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{folder / card.model}: the runtime cannot load it: {error}") from error
