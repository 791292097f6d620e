"""Opens a built-in network or a bundle on the robot."""

from pathlib import Path

from harness.alert.model import Alert
from harness.core.errors import InputError, unknown_name
from harness.core.files import NETWORKS, read_json
from harness.inference.card import ALERT_FILE, CARD_FILE, Card
from harness.inference.card_parser import card_from
from harness.inference.model import ModelDetector
from harness.inference.monitor import Monitor
from harness.inference.runtimes import read_model


def _folder(name: str | Path) -> Path:
    """A `Path` is always a path, and `builtin:NAME` always a built-in network."""
    builtin = {card.parent.name: card.parent for card in sorted(NETWORKS.glob(f"*/{CARD_FILE}"))}
    path = Path(name).expanduser()
    is_own = (path / CARD_FILE).is_file()
    if isinstance(name, str) and (folder := builtin.get(name.removeprefix("builtin:"))):
        if is_own and not path.samefile(folder):
            raise InputError(
                f"'{name}' names a built-in network, and also a folder here. "
                f"Write ./{name} for yours, or builtin:{name} for the built-in."
            )
        return folder
    if is_own:
        return path
    if path.exists():
        raise InputError(
            f"{path}: not a folder with a {CARD_FILE}. Make one with `eyechart bundle`."
        )
    raise InputError(f"{unknown_name('network', str(name), builtin)} Or give a bundle's folder.")


def open_network(name: str | Path, threads: int = 1) -> tuple[Card, Monitor]:
    """Takes a built-in network's name, or a folder with a card, its model and perhaps an alert."""
    folder = _folder(name)
    card = card_from(read_json(folder / CARD_FILE), folder / CARD_FILE)
    model = read_model(folder / card.model)
    alert = Alert.read(folder / ALERT_FILE) if (folder / ALERT_FILE).is_file() else None
    if alert and alert.network != card.fingerprint(model):
        raise InputError(
            f"{folder / ALERT_FILE}: fitted for another network. Refit it, or remove it."
        )
    try:
        return card, Monitor(ModelDetector(card, model, threads), alert)
    except (ValueError, RuntimeError, KeyError) as error:
        raise InputError(f"{folder / card.model}: the runtime cannot load it: {error}") from error
