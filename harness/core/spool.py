"""Rows that may outgrow memory, kept in a temporary file."""

import tempfile
import weakref

import numpy as np

from harness.core.boxes import Array


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._row: np.dtype | None = None

    def append(self, rows: Array) -> None:
        row = np.dtype((rows.dtype, rows.shape[1:]))
        if self._row is not None and row != self._row:
            raise ValueError(f"rows of {self._row.shape} are followed by rows of {row.shape}")
        self._row = row
        self._file.write(np.ascontiguousarray(rows).data)

    def rows(self) -> Array:
        assert self._row is not None
        self._file.flush()
        if not self._file.tell():
            return np.zeros(0, self._row)
        return np.asarray(np.memmap(self._file, self._row, "r"))
