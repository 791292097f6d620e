"""Turns what a user names into networks."""

import glob
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from harness.alert.model import Alert
from harness.core.errors import InputError, unknown_name
from harness.core.files import read_bytes
from harness.core.locations import NETWORKS
from harness.inference.card import ALERT_FILE, CARD_FILE, Card
from harness.inference.detections import Detector
from harness.networks.card_file import CardFile, is_card, model_file, read_card_file
from harness.networks.network import Network
from harness.networks.saved_rcnn import RCNN_FILE, SavedRcnn

NetworkLike = str | Path | Network | Detector
DEFAULT_NETWORKS = ("signs-*",)


def read_card(path: Path) -> Card:
    """With whatever it leaves out inferred from its model."""
    return _from_card(path, read_card_file(path), None).card  # type: ignore[return-value]


def builtin_networks() -> dict[str, Path]:
    """By family, the widest first."""
    folders = sorted((card.parent for card in NETWORKS.glob(f"*/{CARD_FILE}")), reverse=True)
    return {folder.name: folder for folder in folders}


def _from_card(path: Path, card_file: CardFile, labels: Path | None) -> Network:
    """`path` is the card's, or that of a model which has none."""
    file = model_file(path, card_file)
    model = read_bytes(file)
    if model.startswith(b"version https://git-lfs"):
        raise InputError(f"{file}: a Git LFS pointer, not the model. Run `git lfs pull`.")
    if card := card_file.complete():
        return Network.of_model(card, model)
    from harness.networks.inferred import infer_network

    return infer_network(path, file, model, card_file, labels)


def _card_beside(model: Path) -> Path | None:
    for path in (model.with_suffix(".json"), model.with_name(CARD_FILE)):
        if is_card(path) and model_file(path, read_card_file(path)) == model:
            return path
    return None


def _with_alert(network: Network, origin: Path, home: Path) -> Network:
    """`home` is the card's path, or that of a model which has none."""
    file = home.with_name(ALERT_FILE if home.name == CARD_FILE else f"{home.stem}.{ALERT_FILE}")
    alert = Alert.read(file) if file.is_file() else None
    return replace(network, alert=alert, origin=str(origin), alert_file=file)


def _load(path: Path, labels: Path | None) -> Network:
    weights = path / RCNN_FILE if path.is_dir() else path
    if weights.suffix.lower() == Path(RCNN_FILE).suffix and weights.is_file():
        return _with_alert(Network.of_rcnn(SavedRcnn.read(weights)), path, weights)
    is_model = not (path.is_dir() or path.suffix.lower() == ".json")
    card = _card_beside(path) if is_model else path / CARD_FILE if path.is_dir() else path
    if path.is_dir() and not (path / CARD_FILE).exists():
        return replace(_load(model_file(path / CARD_FILE, CardFile()), labels), origin=str(path))
    card_file = read_card_file(card) if card else CardFile(model=path.name)
    if is_model and labels:
        card_file = card_file.model_copy(update={"classes": None, "labels": None})
    home = card or path
    return _with_alert(_from_card(home, card_file, labels), path, home)


def _find(name: str | Path, labels: Path | None) -> list[Network]:
    builtin = builtin_networks()
    if isinstance(name, str) and (
        names := [known for known in builtin if fnmatchcase(known, name)]
    ):
        return [replace(_load(builtin[known], None), origin=known) for known in names]
    path = Path(name).expanduser()
    if paths := [path] if path.exists() else sorted(map(Path, glob.glob(str(path)))):
        return [_load(path, labels) for path in paths]
    if len(path.parts) > 1 or path.suffix[1:].isalpha():
        raise InputError(f"{path}: no such file or folder.")
    raise InputError(
        unknown_name("network", str(name), builtin) + " Or give the path of a model file."
    )


def _distinct(networks: Sequence[Network]) -> list[Network]:
    """Files are all called detect.tflite; where names clash, paths tell them apart."""
    unique = list(
        {
            (network.origin, network.name, network.fingerprint): network for network in networks
        }.values()
    )
    uses = Counter(network.name for network in unique)
    renamed = [
        replace(one, name=one.origin or one.name) if uses[one.name] > 1 else one for one in unique
    ]
    name, times = Counter(network.name for network in renamed).most_common(1)[0]
    if times > 1:
        raise InputError(f"two networks are called '{name}'. Give each a `name` of its own.")
    return renamed


def load_networks(wanted: Sequence[NetworkLike], labels: Path | None = None) -> list[Network]:
    networks: list[Network] = []
    for entry in wanted:
        if isinstance(entry, str | Path):
            networks += _find(entry, labels)
        else:
            networks.append(entry if isinstance(entry, Network) else Network.of_detector(entry))
    return _distinct(networks)
