import json
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.cli import options as o


def _text(value: object) -> str:
    if isinstance(value, dict):
        return (
            ", ".join(
                f"{key} {_text(part)}" for key, part in value.items() if part not in (None, {})
            )
            or "none"
        )
    if isinstance(value, list | tuple):
        return ", ".join(_text(part) for part in value if part is not None) or "none"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def inspect(
    path: Annotated[str, Argument(help="A path, or the name of something built in.")],
    images: o.Images = None,
    labels: o.Labels = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what a data set, scenario or network holds."""
    facts = harness.inspect(path, images=images, labels=labels)
    if as_json:
        echo(json.dumps(facts, indent=2, ensure_ascii=False))
        return
    for name, value in facts.items():
        if name == "inferred" and value:
            for part, source in value.items():
                echo(f"{'inferred':<18}{part}: {source}")
        elif value is not None:
            echo(f"{name.replace('_', ' '):<18}{_text(value)}")
