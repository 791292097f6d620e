"""The commands that show and convert sources."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o
from harness.cli.progress import shown_progress
from harness.core.files import json_text


def list_builtin() -> None:
    """Show the built-in suites, scenarios, networks and conditions."""
    from harness.conditions.catalog import CONDITIONS, MILDEST, WORST
    from harness.core.yaml_file import YamlFile
    from harness.inference.card import CARD_FILE
    from harness.networks.catalog import builtin_networks, read_card
    from harness.sources.names import builtin_scenarios, builtin_suites

    def descriptions(paths: Mapping[str, Path]) -> dict[str, str]:
        return {name: YamlFile(path).content["description"] for name, path in paths.items()}

    cards = [read_card(folder / CARD_FILE) for folder in builtin_networks().values()]
    sections = {
        "Suites": descriptions(builtin_suites()),
        "Scenarios": descriptions(builtin_scenarios()),
        "Networks": {
            card.name: f"{card.parameters:>9,} parameters: {', '.join(filter(None, card.classes))}"
            for card in cards
        },
        "Conditions, from severity 1 to 5": {
            name: f"{one.group:<10}{one.describe(MILDEST)} to {one.describe(WORST)}"
            for name, one in CONDITIONS.items()
        },
    }
    blocks = [
        "\n".join([title, *(f"  {name:<17}{text}" for name, text in lines.items())])
        for title, lines in sections.items()
    ]
    echo("\n\n".join(blocks))


def _text(value: object) -> str:
    if isinstance(value, dict):
        parts = (f"{key} {_text(part)}" for key, part in value.items() if part not in (None, {}))
        return ", ".join(parts) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(_text(part) for part in value if part is not None) or "none"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


@o.job_options("images", "labels", project=False)
def inspect(
    options: o.Options,
    path: Annotated[str, Argument(help="A path, or the name of something built in.")],
    as_json: bool = o.option(False, None, "Print JSON.", "--json"),
) -> None:
    """Say what a data set, scenario or network holds."""
    facts = harness.inspect(path, **options)
    if as_json:
        echo(json_text(facts))
        return
    for name, value in facts.items():
        if name == "inferred" and value:
            for part, source in value.items():
                echo(f"{'inferred':<18}{part}: {source}")
        elif value is not None:
            echo(f"{name.replace('_', ' '):<18}{_text(value)}")


@o.job_options("sources", "images", "conditions")
def preview(
    options: o.Options,
    out: Path = o.option(
        Path("preview.png"), "FILE", "A sheet (.png, .jpg) or a video (.mp4, .avi)."
    ),
    frames: int | None = o.option(None, None, "How many frames to show, evenly spread."),
    overwrite: o.Overwrite = False,
) -> None:
    """Write a contact sheet or a video with truth boxes."""
    job = job_for("preview", (), options)
    harness.preview(
        job.names,
        out,
        conditions=job.conditions,
        frames=frames,
        images=job.images,
        overwrite=overwrite,
    )
    echo(f"Wrote {out}")


@o.job_options("sources", "images", "conditions", "workers", "simulator", "keys")
def record(
    options: o.Options,
    out: Path = o.option(Path("recording.eyerec"), "FILE", "The recording to write."),
    overwrite: o.Overwrite = False,
) -> None:
    """Save sources as one lossless recording, which replays with no simulator.

    A replay applies the conditions given here, or else those that each source lists.
    """
    with shown_progress() as progress:
        path = harness.record(out=out, overwrite=overwrite, progress=progress, **options)
    echo(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")


@o.job_options(
    "sources", "images", "conditions", "classes", "sample", "seed", "workers", with_own=True
)
def export(
    options: o.Options,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    format: str = o.option("coco", "coco|voc|yolo"),
    validation: float | None = o.option(
        None, "SHARE", "Of the groups, for val/. 0.2 by default, or 0 for clean COCO and VOC."
    ),
) -> None:
    """Write a source, under its conditions, as a data set to train on.

    From a result set, it writes the frames weighted towards the conditions and slices that failed.
    """
    with shown_progress() as progress:
        folder = harness.export(progress=progress, **options)
    echo(f"Wrote {folder}")


COMMANDS: list[o.Command] = [inspect, preview, record, export]
