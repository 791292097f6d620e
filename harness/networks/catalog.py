"""Turns what a user names into networks."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from harness.alert.model import Alert
from harness.core.boxes import Detector
from harness.core.errors import InputError, unknown_name
from harness.core.files import NETWORKS
from harness.inference.card import ALERT_FILE, CARD_FILE, Card
from harness.networks.labels import WrongCount
from harness.networks.loading import MODEL_SUFFIXES, load_path, needs_labels, takes_any_size
from harness.networks.network import Network, Size
from harness.networks.own_code import CODE_NAME, load_code
from harness.networks.saved_rcnn import RCNN_FILE

NetworkLike = str | Path | Network | Detector
SizeLike = int | str  # 320, "320x192", or several with commas between them
BUILTIN = "builtin:"
DEFAULT_NETWORKS = (f"{BUILTIN}signs-*",)
_SIZE = re.compile(r"([0-9]{1,9})(?:\s*[xX×]\s*([0-9]{1,9}))?")
_LEAST_SIDE, _MOST_SIDE = 16, 4096


class _UsersPath(NamedTuple):
    path: Path
    size: Size | None = None  # from `model.onnx@320`


def read_card(path: Path) -> Card:
    """With whatever it leaves out inferred from its model."""
    return load_path(path).card  # type: ignore[return-value]


def builtin_networks() -> dict[str, Path]:
    """By family, the widest first."""
    folders = sorted((card.parent for card in NETWORKS.glob(f"*/{CARD_FILE}")), reverse=True)
    return {folder.name: folder for folder in folders}


def _size(text: str) -> Size:
    match = _SIZE.fullmatch(text.strip())
    size = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not _LEAST_SIDE <= min(size) <= max(size) <= _MOST_SIDE:
        raise InputError(
            f"input size '{text}': give a side from {_LEAST_SIDE} to {_MOST_SIDE}, such as 320, "
            "or a width and a height, such as 320x192."
        )
    return size


def _matching_paths(name: str | Path) -> list[Path]:
    path = Path(name).expanduser()
    if path.exists():
        return [path]
    paths = sorted(map(Path, glob.glob(str(path))))
    # An NCNN model is two files, and a pattern may match both.
    return [one for one in paths if one.suffix != ".bin" or one.with_suffix(".param") not in paths]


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


def _find(entry: NetworkLike) -> Sequence[Network | _UsersPath]:
    """A user's files are loaded later, once it is known which labels go with them."""
    if not isinstance(entry, str | Path):
        return [entry if isinstance(entry, Network) else Network.of_detector(entry)]
    if isinstance(entry, str) and (found := _builtins_named(entry)):
        return [replace(load_path(found[name]), origin=BUILTIN + name) for name in found]
    if str(entry).endswith(".py"):
        raise InputError(f"{entry}: add the name of the detector in it, as in {entry}:Detector.")
    if paths := _matching_paths(entry):
        return list(map(_UsersPath, paths))
    if code := CODE_NAME.fullmatch(str(entry)):
        return [load_code(*code.groups())]
    name, _, size = str(entry).rpartition("@")
    if name and _SIZE.fullmatch(size) and (paths := _matching_paths(name)):
        return [_UsersPath(path, _size(size)) for path in paths]
    path = Path(entry).expanduser()
    if len(path.parts) > 1 or path.suffix[1:].isalpha() or str(entry).startswith("./"):
        raise InputError(f"{path}: no such file or folder.")
    problem = unknown_name("network", str(entry), builtin_networks())
    raise InputError(f"{problem} Or give the path of a model file.")


def _label_files(paths: Sequence[Path], labels: Sequence[Path]) -> dict[Path, Path]:
    if len(labels) <= 1:
        return {path: file for path in paths for file in labels}
    needy = paths if len(labels) == len(paths) else list(filter(needs_labels, paths))
    if len(labels) != len(needy):
        raise InputError(
            f"{len(labels)} label files were given, and the networks that need one are: "
            f"{', '.join(map(str, needy)) or 'none'}. "
            "Give --labels once for all, or once for each of those, in order."
        )
    return dict(zip(needy, labels, strict=True))


def path_origin(path: Path) -> str:
    """A spelling that cannot be taken for a built-in's name."""
    return str(path) if path.is_absolute() or path.parts[:1] == ("..",) else f"./{path}"


def _load(path: Path, labels: Path | None, size: Size | None) -> Network:
    origin = path_origin(path)
    network = replace(load_path(path, labels, size), origin=origin, labels=labels)
    if size is None:
        return network
    text = str(size[0]) if size[0] == size[1] else f"{size[0]}x{size[1]}"
    assert network.alert_file
    stem = network.alert_file.name.removesuffix(ALERT_FILE).removesuffix(".")
    alert_file = network.alert_file.with_name(f"{stem or 'card'}-{text}.{ALERT_FILE}")
    return replace(
        network, name=f"{network.name}-{text}", origin=f"{origin}@{text}", alert_file=alert_file
    )


def _at_sizes(entry: _UsersPath, labels: Path | None, sizes: Sequence[Size]) -> list[Network]:
    """A model that takes only its own size runs once, at that size."""
    if sizes and not entry.size and takes_any_size(entry.path):
        return [_load(entry.path, labels, size) for size in sizes]
    return [_load(entry.path, labels, entry.size)]


def _load_all(
    entries: Sequence[_UsersPath], labels: Sequence[Path], sizes: Sequence[Size]
) -> list[list[Network]]:
    paths, loaded = list(dict.fromkeys(entry.path for entry in entries)), []
    if sizes and not any(map(takes_any_size, paths)):
        raise InputError(
            "--input-size needs a model that takes any size, and each of these takes only its own. "
            "Export one that does: for Ultralytics, with format=onnx dynamic=True."
        )
    label_files = _label_files(paths, labels)
    for entry in entries:
        try:
            loaded.append(_at_sizes(entry, label_files.get(entry.path), sizes))
        except WrongCount:
            # A lone label file may be meant only for the models that cannot name their classes.
            if len(labels) != 1 or needs_labels(entry.path) or not any(map(needs_labels, paths)):
                raise
            loaded.append(_at_sizes(entry, None, sizes))
    return loaded


def _with_alert(network: Network) -> Network:
    file = network.alert_file
    if file is None or not file.is_file():
        return network
    try:
        return replace(network, alert=Alert.read(file), files=(*network.files, file))
    except InputError as error:
        raise InputError(f"{error} Or run without it, with --no-alert.") from error


def _name_by_origin(network: Network) -> str:
    name = network.origin.removeprefix(BUILTIN).removeprefix("./") or network.name
    is_path = network.origin.startswith("./")
    return network.origin if is_path and name in builtin_networks() else name


def _distinct(networks: Sequence[Network]) -> list[Network]:
    """Files are all called detect.tflite; where names clash, paths tell them apart."""
    unique = {(one.origin, one.name, one.fingerprint): one for one in networks}.values()
    uses = Counter(network.name for network in unique)
    renamed = [
        replace(one, name=_name_by_origin(one)) if uses[one.name] > 1 else one for one in unique
    ]
    name, times = Counter(network.name for network in renamed).most_common(1)[0]
    if times > 1:
        raise InputError(f"two networks are called '{name}'. Give each a `name` of its own.")
    return renamed


def load_networks(
    wanted: Sequence[NetworkLike],
    labels: str | Path | Sequence[str | Path] | None = None,
    alerts: bool = True,
    input_sizes: Sequence[SizeLike] = (),
) -> list[Network]:
    """`labels` is one file for all, or one for each network that needs one, in order.

    With `alerts` false, no alert file is read. A model that takes any size is loaded once for each
    of `input_sizes`.
    """
    listed = [labels] if isinstance(labels, str | Path) else labels or ()
    files = [Path(one).expanduser() for one in listed]
    found = [(entry, one) for entry in wanted for one in _find(entry)]
    paths = [one for _, one in found if isinstance(one, _UsersPath)]
    sizes = [_size(text) for one in input_sizes for text in str(one).split(",")]
    loaded = iter(_load_all(paths, files, list(dict.fromkeys(sizes))))
    networks: list[Network] = []
    for entry, one in found:
        own = next(loaded) if isinstance(one, _UsersPath) else [one]
        networks += map(_with_alert, own) if alerts and one is not entry else own
    return _distinct(networks)


def load_reference(
    wanted: NetworkLike, rivals: Sequence[NetworkLike], labels: Sequence[Path]
) -> tuple[Network, Sequence[Path]]:
    """And those of `labels` that are left for `rivals`. Its own file comes after theirs."""
    found, own = _find(wanted), None
    if len(found) > 1:
        raise InputError(f"--reference {wanted}: that is {len(found)} networks. Name one.")
    if isinstance(entry := found[0], _UsersPath) and labels:
        theirs = [one.path for name in rivals for one in _find(name) if isinstance(one, _UsersPath)]
        if needs_labels(entry.path):
            own = _label_files(list(dict.fromkeys([*theirs, entry.path])), labels).get(entry.path)
            is_shared = len(labels) == 1 and any(map(needs_labels, theirs))
            labels = labels if entry.path in theirs or is_shared else labels[:-1]
    try:
        (network,) = load_networks([wanted], own, alerts=False)
    except WrongCount as error:
        raise InputError(f"--reference: {error} Give its own file as the last --labels.") from error
    return network, labels
