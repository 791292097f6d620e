from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.cli import options as o
from harness.core.files import json_text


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


@o.job_options("images", "labels", project=False)
def inspect(
    options: o.Options,
    path: Annotated[str, Argument(help="A path, or the name of something built in.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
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
