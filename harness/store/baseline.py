"""Makes a result set the baseline."""

import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from filelock import FileLock

from harness.core.errors import InputError
from harness.core.files import read_bytes, write_bytes
from harness.store.folder import DATA_FILES
from harness.store.manifest import MANIFEST_FILE, Manifest
from harness.store.pictures import PICTURE_COLUMNS, leading_pictures, pictures_in
from harness.store.tables import ResultTables, write_table

BASELINE = "baseline"
# A baseline is committed, and a comparison draws its boxes on the newer run's pictures.
_MOST_PICTURE_BYTES = 2 * 2**20


def promote_to(
    folder: Path, baseline: Path, networks: Mapping[str, bytes] | None = None
) -> Path | None:
    """Returns where the old baseline is kept, if there was one. `networks` are files to add."""
    tables = ResultTables.read(folder)
    if broken := tables.broken:
        raise InputError(
            f"{folder}: {', '.join(broken)} did not run, so this cannot be the baseline."
        )
    if folder.resolve() == baseline.resolve():
        raise InputError(f"{folder} is the baseline already.")
    baseline.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(baseline.with_name(f".{baseline.name}.lock")):
        return _replace(baseline, folder, tables.frames, networks or {})


def _copy(folder: Path, frames: pd.DataFrame, copy: Path) -> None:
    pictures = leading_pictures(folder, _MOST_PICTURE_BYTES)
    for path in (*(folder / name for name in (MANIFEST_FILE, *DATA_FILES)), *pictures):
        write_bytes(copy / path.relative_to(folder), read_bytes(path))
    if len(pictures) < len(pictures_in(folder)):
        kept = frames["picture"].isin([path.relative_to(folder).as_posix() for path in pictures])
        columns = {name: frames[name].where(kept) for name in PICTURE_COLUMNS if name in frames}
        write_table(frames.assign(**columns), copy / "frames.parquet")


def _replace(
    baseline: Path, folder: Path, frames: pd.DataFrame, networks: Mapping[str, bytes]
) -> Path | None:
    kept = None
    if baseline.exists() and any(baseline.iterdir()):
        stamp = Manifest.read(baseline).created[:19].replace(":", "")
        kept = baseline.with_name(f"{baseline.name}-{stamp}-{uuid.uuid4().hex[:4]}")
    copy = baseline.with_name(f".{baseline.name}.part")
    shutil.rmtree(copy, ignore_errors=True)  # from a promotion that was cut short
    _copy(folder, frames, copy)
    for name, content in networks.items():
        write_bytes(copy / name, content)
    if kept:
        baseline.rename(kept)
    elif baseline.exists():
        baseline.rmdir()
    copy.rename(baseline)
    return kept
