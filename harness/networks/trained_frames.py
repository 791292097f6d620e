"""The frames that `eyechart train` showed a network, kept in a file beside it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import check_version, read_json, write_json
from harness.core.frames import FrameInfo
from harness.networks.network import Network

TRAINED_FRAMES_FILE = "trained-frames.json"
_VERSION = 1


def frame_key(info: FrameInfo) -> str:
    return digest(info.pixel_key or (info.episode_key, info.frame))[:12]


def write_trained_frames(folder: Path, models: Sequence[str], keys: Iterable[str]) -> None:
    record = {"format_version": _VERSION, "models": models, "frames": sorted(keys)}
    write_json(folder / TRAINED_FRAMES_FILE, record)


def _trained_on(model: Path) -> set[str]:
    path = model.with_name(TRAINED_FRAMES_FILE)
    if not path.is_file():
        return set()
    record = read_json(path)
    try:
        check_version(path, record["format_version"], _VERSION)
        return set(record["frames"]) if model.name in record["models"] else set()
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: not as `eyechart train` wrote it. Delete it.") from error


def trained_frame_notes(networks: Sequence[Network], frames: Sequence[FrameInfo]) -> Iterator[str]:
    trained = {one.name: _trained_on(one.files[0]) for one in networks if one.files}
    keys = {frame_key(info) for info in frames} if any(trained.values()) else set()
    for name, own in trained.items():
        if shared := len(keys & own):
            yield (
                f"{name} was trained on {shared:,} of these {len(keys):,} frames, so its figures "
                "here are too good. Test it on other frames."
            )
