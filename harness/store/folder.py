"""Claims the folder that a result set is written to, and puts the finished files in it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from harness.core.errors import InputError
from harness.core.files import remove_half_written, safe_name
from harness.core.writer import Writer, check_folder
from harness.store.manifest import MANIFEST_FILE, Manifest
from harness.store.pictures import PICTURES, pictures_in

TABLES = ("frames", "truth", "detections", "latency")
SUMMARY_FILE = "summary.csv"
REPORT_FILE = "report.html"
DATA_FILES = (SUMMARY_FILE, *(f"{table}.parquet" for table in TABLES))
_SCRATCH = ".unfinished"
# It exists while files are moved into place, and shows that those already moved are ours.
_MOVING = "moving"


def scratch_folder(folder: Path) -> Path:
    """Holds the lock, the files being written, and the work of a run that uses no cache."""
    return folder / _SCRATCH


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).exists() and Manifest.read(folder).status == "complete"


def _check_free(folder: Path, writer: Writer) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder}: this is a file. Give a folder.")
    finished = is_finished(folder)
    if (finished and writer.reads(folder)) or writer.reads(folder / PICTURES):
        raise InputError(f"a result set in {folder} would replace its input. Give another --out.")
    if finished and not writer.overwrite:
        raise InputError(
            f"{folder} already holds a finished result set. Give another --out, or add --overwrite."
        )
    ours = finished or (scratch_folder(folder) / _MOVING).exists()
    for name in (*DATA_FILES, REPORT_FILE, PICTURES):
        if (folder / name).exists() and not ours:
            raise InputError(
                f"{folder} is not a result set, and writing one would replace {name}. "
                "Give another --out."
            )
    for path in (*(folder / name for name in DATA_FILES), *pictures_in(folder)):
        writer.check(path, ours=True)


def _lock(folder: Path, writer: Writer) -> BaseFileLock:
    _check_free(folder, writer)
    lock = FileLock(scratch_folder(folder) / "lock")
    try:
        scratch_folder(folder).mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{folder}: another run is writing here. Give another --out.") from error
    except OSError as error:
        raise OSError(f"cannot write in {folder}: {error.strerror}. Give another --out.") from error
    try:
        _check_free(folder, writer)  # another run may have finished meanwhile
    except InputError:
        lock.release()
        raise
    return lock


def _lock_next(parent: Path, label: str) -> tuple[Path, BaseFileLock]:
    """An unfinished folder that no run is writing to counts as free, so that a command resumes."""
    check_folder(parent)  # or no number would ever be free
    number = 0
    while True:
        number += 1
        folder = parent / f"{safe_name(label)}-{number:03}"
        with suppress(InputError):
            return folder, _lock(folder, Writer(label))


def next_folder(parent: Path, label: str) -> Path:
    folder, lock = _lock_next(parent, label)
    lock.release()
    return folder


@contextmanager
def claimed(
    out: Path | None, label: str, writer: Writer, results: Path = Path("results")
) -> Iterator[Path]:
    """Yields `out`, or else a new folder in `results` that is named after `label`."""
    folder, lock = (out, _lock(out, writer)) if out else _lock_next(results, label)
    try:
        remove_half_written(folder)
        yield folder
        # While it is locked, or it might be the next run's. Windows keeps the open lock file.
        shutil.rmtree(scratch_folder(folder), ignore_errors=True)
    finally:
        lock.release()
    with suppress(OSError):
        scratch_folder(folder).rmdir()


@contextmanager
def staged(folder: Path, manifest: Manifest) -> Iterator[Path]:
    """Yields an empty folder to write a result set's files in, and then moves them to `folder`.

    Moving needs no space, so a full disk leaves the old result set whole. The manifest says
    `complete` only once everything else is in place.
    """
    scratch = scratch_folder(folder)
    stage = scratch / "staged"
    shutil.rmtree(stage, ignore_errors=True)
    try:
        yield stage
        manifest.model_copy(update={"status": "complete"}).write(stage)
        manifest.model_copy(update={"status": "running"}).write(scratch)
        (scratch / _MOVING).touch()
        new_pictures = pictures_in(stage)
        if new_pictures:
            (folder / PICTURES).mkdir(exist_ok=True)
        os.replace(scratch / MANIFEST_FILE, folder / MANIFEST_FILE)
        for path in (*pictures_in(folder), folder / REPORT_FILE):  # of the old result set
            path.unlink(missing_ok=True)
        for path in (*new_pictures, *(stage / name for name in (*DATA_FILES, MANIFEST_FILE))):
            os.replace(path, folder / path.relative_to(stage))
        (scratch / _MOVING).unlink()
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    for emptied in (folder / PICTURES, scratch):
        with suppress(OSError):
            emptied.rmdir()
