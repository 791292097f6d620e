"""Turns what a user names into networks."""

import glob
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from harness.alert.model import Alert
from harness.detectors.card import ALERT_FILE, CARD_FILE, CARD_VERSION, Card
from harness.detectors.protocol import Detector
from harness.errors import InputError, unknown_name
from harness.files import check_version, read_bytes, read_json
from harness.locations import NETWORKS
from harness.networks.network import Network

NetworkLike = str | Path | Network | Detector
DEFAULT_NETWORKS = ("signs-*",)


def read_card(path: Path) -> Card:
    content = read_json(path)
    if isinstance(content, dict):
        check_version(path, content.get("format_version", CARD_VERSION), CARD_VERSION)
    try:
        return TypeAdapter(Card).validate_python(content)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InputError(
            f"{path}: {'.'.join(map(str, error['loc'])) or 'the card'}: {error['msg']}."
        ) from failure


def builtin_networks() -> dict[str, Path]:
    """By family, the widest first."""
    folders = sorted((card.parent for card in NETWORKS.glob(f"*/{CARD_FILE}")), reverse=True)
    return {folder.name: folder for folder in folders}


def _load(path: Path, labels: Path | None) -> Network:
    card_file = (
        path / CARD_FILE if path.is_dir() else path if path.suffix.lower() == ".json" else None
    )
    beside = path.with_name(CARD_FILE) if card_file is None else card_file
    if (
        card_file is None
        and labels is None
        and beside.is_file()
        and read_card(beside).model == path.name
    ):
        card_file = beside
    if card_file is None:
        from harness.networks.inferred import infer_card

        card, model = infer_card(path, read_bytes(path), labels)
        alert_file = path.with_suffix(f".{ALERT_FILE}")
    else:
        card = read_card(card_file)
        model, alert_file = (
            read_bytes(card_file.parent / card.model),
            card_file.with_name(ALERT_FILE),
        )
    alert = Alert.read(alert_file) if alert_file.is_file() else None
    return Network.of_model(card, model, alert, str(path), alert_file)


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
