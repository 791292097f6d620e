"""The `suggest` command."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument

import harness
from harness.cli import options as o


def suggest(
    result: Annotated[Path, Argument(help="A result set that was run with --reference.")],
    count: int = o.option(100, "N", "How many frames."),
    out: Path | None = o.option(None, "DIR", "Export them to this new folder, with their boxes."),
    format: str = o.option("coco", "coco|voc|yolo"),
) -> None:
    """List the frames most worth labelling, and export them with a model's boxes to correct."""
    from harness.reports.tables import Page, TextTable
    from harness.reports.terminal import print_page

    opened = harness.load(result)
    rows = [
        [
            f"{row['scenario']}/{row['file']}",
            "" if math.isnan(row["time_s"]) else f"frame {row['frame']:,} at {row['time_s']:.1f} s",
            f"{row['priority']:.2f}",
        ]
        for row in harness.suggest(opened, count, out=out, format=format).to_dict("records")
    ]
    title = f"The {len(rows):,} frames on which the networks most likely fail"
    table = TextTable(title, ["", "", "Priority"], rows, labels=2)
    step = f"Wrote {out}." if out else "To export them with their boxes, add --out DIR."
    print_page(Page([table], [*opened.manifest.reference_notes, step]))
