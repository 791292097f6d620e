"""Claims the folder that a result set is written to, without ever costing the user a file."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from harness.core.errors import InputError
from harness.core.files import remove_half_written, safe_name
from harness.store.manifest import MANIFEST_FILE, Manifest

TABLES = ("frames", "truth", "detections", "latency")
SUMMARY_FILE = "summary.csv"
REPORT_FILE = "report.html"
PICTURES = "pictures"
_SCRATCH = ".unfinished"
_OWN_FILES = (SUMMARY_FILE, REPORT_FILE, PICTURES, *(f"{table}.parquet" for table in TABLES))


def scratch_folder(folder: Path) -> Path:
    """Holds the lock, and the work of a run that uses no cache."""
    return folder / _SCRATCH


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).exists() and Manifest.read(folder).status == "complete"


def _check_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder}: this is a file. Give a folder.")
    if is_finished(folder) and not overwrite:
        raise InputError(
            f"{folder} already holds a finished result set. Give another --out, or add --overwrite."
        )
    clashing = [name for name in _OWN_FILES if (folder / name).exists()]
    if clashing and not (folder / MANIFEST_FILE).exists():
        raise InputError(
            f"{folder} is not a result set, and writing one would replace {clashing[0]}. "
            "Give another --out."
        )


def _lock(folder: Path, overwrite: bool) -> BaseFileLock:
    _check_free(folder, overwrite)
    lock = FileLock(scratch_folder(folder) / "lock")
    try:
        scratch_folder(folder).mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{folder}: another run is writing here. Give another --out.") from error
    except OSError as error:
        raise OSError(f"cannot write in {folder}: {error.strerror}. Give another --out.") from error
    try:
        _check_free(folder, overwrite)  # another run may have finished meanwhile
    except InputError:
        lock.release()
        raise
    return lock


def _lock_next(parent: Path, label: str) -> tuple[Path, BaseFileLock]:
    """An unfinished folder that no run is writing to counts as free, so that a command resumes."""
    number = 0
    while True:
        number += 1
        folder = parent / f"{safe_name(label)}-{number:03}"
        with suppress(InputError):
            return folder, _lock(folder, overwrite=False)


def next_folder(parent: Path, label: str) -> Path:
    folder, lock = _lock_next(parent, label)
    lock.release()
    return folder


@contextmanager
def claimed(out: Path | None, label: str, overwrite: bool) -> Iterator[Path]:
    folder, lock = (out, _lock(out, overwrite)) if out else _lock_next(Path("results"), label)
    try:
        remove_half_written(folder)
        yield folder
        # While it is locked, or it might be the next run's. Windows keeps the open lock file.
        shutil.rmtree(scratch_folder(folder), ignore_errors=True)
    finally:
        lock.release()
    with suppress(OSError):
        scratch_folder(folder).rmdir()
