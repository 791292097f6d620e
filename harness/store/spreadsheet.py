"""CSV files in which a name can never become a formula."""

from pathlib import Path

import pandas as pd

from harness.core.writer import Writer


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_formula else cell


def as_csv(table: pd.DataFrame) -> bytes:
    texts = {
        name: table[name].map(_as_text) for name in table.select_dtypes(exclude=["number", "bool"])
    }
    return table.assign(**texts).rename(columns=_as_text).to_csv(index=False).encode()  # type: ignore[arg-type]


def write_csv(table: pd.DataFrame, path: Path, writer: Writer) -> None:
    """CSV has no room for a signature, so an earlier table of ours is known by its header."""
    content, ours = as_csv(table), False
    if path.is_file():
        with path.open("rb") as file:
            ours = file.readline(len(content)) == content[: content.index(b"\n") + 1]
    writer.write(path, content, ours=ours)
