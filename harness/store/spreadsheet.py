"""CSV files in which a name can never become a formula."""

from pathlib import Path

import pandas as pd

from harness.core.files import replacing


def _as_text(cell: object) -> object:
    return (
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
        else cell
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    texts = {
        name: table[name].map(_as_text) for name in table.select_dtypes(exclude=["number", "bool"])
    }
    with replacing(path) as scratch:
        table.assign(**texts).rename(columns=_as_text).to_csv(scratch, index=False)  # type: ignore[arg-type]
