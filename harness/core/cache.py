"""Finished work, kept by content in one SQLite file that several runs can share."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from harness.core.errors import InputError

_DEFAULT_MEGABYTES = 2000
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (clip TEXT, key TEXT, value BLOB, UNIQUE (clip, key));
    CREATE TABLE IF NOT EXISTS clips (clip TEXT PRIMARY KEY, used REAL, bytes INTEGER);
"""


def cache_folder() -> Path:
    return Path(os.environ.get("EYECHART_CACHE") or user_cache_path("eyechart")).absolute()


def cache_limit() -> int:
    megabytes = os.environ.get("EYECHART_CACHE_MB", str(_DEFAULT_MEGABYTES))
    if not megabytes.isdigit():
        raise InputError(
            f"EYECHART_CACHE_MB is '{megabytes}'. Set it to a whole number of megabytes."
        )
    return int(megabytes) * 10**6


@dataclass(frozen=True)
class Cache:
    """Entries belong to a clip, and the clips that were used longest ago go first."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "work.sqlite"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with (
                closing(
                    sqlite3.connect(self.path, timeout=120, isolation_level="IMMEDIATE")
                ) as database,
                database,
            ):
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path}: {error}. Free some space, or run `eyechart cache clear`."
            ) from error

    def obstacle(self) -> str | None:
        """Why nothing can be kept here."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            return str(error.strerror)
        writable = all(os.access(one, os.W_OK) for one in (self.folder, self.path) if one.exists())
        return None if writable else "it is read-only"

    def get(self, clip: str, keys: Sequence[str]) -> dict[str, bytes]:
        with self._open() as database:
            query = "SELECT key, value FROM entries WHERE clip = ? AND key = ?"
            return dict(row for key in keys for row in database.execute(query, (clip, key)))

    def put(self, clip: str, entries: Mapping[str, bytes]) -> None:
        with self._open() as database:
            rows = [(clip, key, value) for key, value in entries.items()]
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            database.execute(
                "INSERT OR REPLACE INTO clips SELECT ?1, ?2, sum(length(value) + 200) FROM "
                "entries WHERE clip = ?1",
                (clip, time.time()),
            )

    def trim(self, used: Sequence[str], most_bytes: int) -> None:
        """Notes that the clips in `used` are fresh, then keeps to the limit."""
        with self._open() as database:
            now = time.time()
            database.executemany(
                "UPDATE clips SET used = ? WHERE clip = ?", [(now, clip) for clip in used]
            )
            stale = database.execute(
                "SELECT clip FROM (SELECT clip, sum(bytes) OVER (ORDER BY used DESC, clip) AS "
                "total FROM clips)"
                " WHERE total > ?",
                (most_bytes,),
            ).fetchall()
            database.executemany("DELETE FROM entries WHERE clip = ?", stale)
            database.executemany("DELETE FROM clips WHERE clip = ?", stale)

    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def clear(self) -> None:
        for path in (self.path, self.path.with_name(f"{self.path.name}-journal")):
            path.unlink(missing_ok=True)
