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
from harness.inference.card import CARD_FILE, Card
from harness.inference.card_parser import PartialCard
from harness.inference.detections import Detector
from harness.networks.card_file import (
    MODEL_SUFFIXES,
    alert_beside,
    card_beside,
    model_file,
    read_card_file,
)
from harness.networks.network import Network
from harness.networks.saved_rcnn import RCNN_FILE, SavedRcnn

NetworkLike = str | Path | Network | Detector
BUILTIN = "builtin:"
DEFAULT_NETWORKS = (f"{BUILTIN}signs-*",)


def read_card(path: Path) -> Card:
    """With whatever it leaves out inferred from its model."""
    return _from_card(path, read_card_file(path), None).card  # type: ignore[return-value]


def builtin_networks() -> dict[str, Path]:
    """By family, the widest first."""
    folders = sorted((card.parent for card in NETWORKS.glob(f"*/{CARD_FILE}")), reverse=True)
    return {folder.name: folder for folder in folders}


def _as_written(stated: PartialCard, model: bytes) -> Network | None:
    """For a card that eyechart wrote in full, whose model needs no trial."""
    card = stated.complete()
    if card is None or not card.classes:
        return None
    if stated.resolved is None:
        is_trained_here = (
            card.rebuild and {"levels", "variances", "logits"} <= card.decoding.options.keys()
        )
        is_tflite = card.model.endswith(".tflite")
        return Network.of_model(card, model) if is_trained_here and is_tflite else None
    facts = dict(stated.resolved)
    fingerprint = facts.pop("fingerprint", None)
    network = Network.of_model(card, model, **facts)
    return network if network.fingerprint == fingerprint else None


def _from_card(path: Path, stated: PartialCard, labels: Path | None) -> Network:
    """`path` is the card's, or that of a model which has none."""
    file = model_file(path, stated)
    model = read_bytes(file)
    if model.startswith(b"version https://git-lfs"):
        raise InputError(f"{file}: a Git LFS pointer, not the model. Run `git lfs pull`.")
    network = _as_written(stated, model)
    if network is None:
        from harness.networks.inferred import infer_network

        network = infer_network(path, file, model, stated, labels)
    files = tuple(dict.fromkeys((file, path, *network.files)))
    return replace(network, files=files, alert_file=alert_beside(path))


def _with_alert(network: Network) -> Network:
    file = network.alert_file
    if file is None or not file.is_file():
        return network
    try:
        return replace(network, alert=Alert.read(file), files=(*network.files, file))
    except InputError as error:
        raise InputError(f"{error} Or run without it, with --no-alert.") from error


def _load(path: Path, labels: Path | None) -> Network:
    weights = path / RCNN_FILE if path.is_dir() else path
    if weights.suffix.lower() == Path(RCNN_FILE).suffix and weights.is_file():
        network = Network.of_rcnn(SavedRcnn.read(weights))
        return replace(network, alert_file=alert_beside(weights), files=(weights,))
    if path.is_dir() and (path / CARD_FILE).exists():
        path /= CARD_FILE
    elif path.is_dir():
        path = model_file(path / CARD_FILE, PartialCard())
    if path.suffix.lower() == ".json":
        return _from_card(path, read_card_file(path), labels)
    card = card_beside(path)
    stated = read_card_file(card) if card else PartialCard({"model": path.name})
    if labels:  # where the model itself is named, they come before its card's
        keys = {key: value for key, value in stated.keys.items() if key != "classes"}
        stated = replace(stated, keys=keys, labels=None)
    return _from_card(card or path, stated, labels)


def path_origin(path: Path) -> str:
    """A spelling that cannot be taken for a built-in's name."""
    return str(path) if path.is_absolute() or path.parts[:1] == ("..",) else f"./{path}"


def _matching_paths(name: str | Path) -> list[Path]:
    path = Path(name).expanduser()
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))


def _competes(path: Path, builtin: dict[str, Path]) -> bool:
    """Whether a path that fits a built-in's name or pattern could be what the user means."""
    if path.name in builtin:
        return not path.samefile(builtin[path.name])
    files = path.iterdir() if path.is_dir() else [path]
    suffixes = (*MODEL_SUFFIXES, Path(RCNN_FILE).suffix)
    return any(file.suffix.lower() in suffixes or file.name == CARD_FILE for file in files)


def _builtins_named(name: str) -> dict[str, Path]:
    builtin, pattern = builtin_networks(), name.removeprefix(BUILTIN)
    found = {known: folder for known, folder in builtin.items() if fnmatchcase(known, pattern)}
    if pattern != name and not found:
        raise InputError(unknown_name("network", pattern, builtin))
    if pattern == name and found and any(_competes(one, builtin) for one in _matching_paths(name)):
        raise InputError(
            f"'{name}' names a built-in network, and also a path in this folder. "
            f"Write ./{name} for yours, or {BUILTIN}{name} for the built-in."
        )
    return found


def _find(name: str | Path, labels: Path | None) -> list[Network]:
    if isinstance(name, str) and (found := _builtins_named(name)):
        return [replace(_load(found[known], None), origin=BUILTIN + known) for known in found]
    if paths := _matching_paths(name):
        return [replace(_load(path, labels), origin=path_origin(path)) for path in paths]
    path = Path(name).expanduser()
    if len(path.parts) > 1 or path.suffix[1:].isalpha() or str(name).startswith("./"):
        raise InputError(f"{path}: no such file or folder.")
    raise InputError(
        unknown_name("network", str(name), builtin_networks())
        + " Or give the path of a model file."
    )


def _name_by_origin(network: Network) -> str:
    name = network.origin.removeprefix(BUILTIN).removeprefix("./") or network.name
    is_path = network.origin.startswith("./")
    return network.origin if is_path and name in builtin_networks() else name


def _distinct(networks: Sequence[Network]) -> list[Network]:
    """Files are all called detect.tflite; where names clash, paths tell them apart."""
    unique = list(
        {
            (network.origin, network.name, network.fingerprint): network for network in networks
        }.values()
    )
    uses = Counter(network.name for network in unique)
    renamed = [
        replace(one, name=_name_by_origin(one)) if uses[one.name] > 1 else one for one in unique
    ]
    name, times = Counter(network.name for network in renamed).most_common(1)[0]
    if times > 1:
        raise InputError(f"two networks are called '{name}'. Give each a `name` of its own.")
    return renamed


def load_networks(
    wanted: Sequence[NetworkLike], labels: Path | None = None, alerts: bool = True
) -> list[Network]:
    """With `alerts` false, no alert file is read."""
    networks: list[Network] = []
    for entry in wanted:
        if isinstance(entry, str | Path):
            found = _find(entry, labels)
            networks += map(_with_alert, found) if alerts else found
        else:
            networks.append(entry if isinstance(entry, Network) else Network.of_detector(entry))
    return _distinct(networks)
