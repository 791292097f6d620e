"""A job as a result set keeps it, so that `nightly` can repeat it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.conditions.variants import built_in_variant, function_files
from harness.core.errors import InputError
from harness.core.frames import Source
from harness.runner.job import FRAMES, SCORING, TIMING, listed, options_in
from harness.runner.plan import Plan
from harness.runner.provenance import portable, stored_origin
from harness.sources.catalog import DEFAULT_SUITE, stored_name
from harness.store.manifest import Manifest

# How the work is shared out and judged is not part of what a result set holds.
_KEPT = options_in(FRAMES, SCORING, TIMING)


def _as_json(value: Any) -> Any:
    """None for what only Python can give, such as a detector or a function."""
    if isinstance(value, list | tuple):
        return [_as_json(one) for one in value]
    if isinstance(value, Path):
        return portable(value)
    return value if isinstance(value, str | int | float) else None


def stored_job(plan: Plan) -> dict[str, Any]:
    job = plan.job
    sources = [None if isinstance(one, Source) else stored_name(one) for one in job.sources]
    return {name: _as_json(getattr(job, name)) for name in _KEPT} | {
        "sources": sources or [DEFAULT_SUITE],
        "networks": list(dict.fromkeys(stored_origin(one) or None for one in plan.networks)),
        "map": plan.scoring.class_map,
    }


def _worked_out(manifest: Manifest) -> dict[str, Any]:
    """For a result set that holds no job, as those of 0.2.0 and of `score`."""
    settings = manifest.settings
    variants = [built_in_variant(one.name, one.severity) for one in manifest.conditions]
    return {name: getattr(settings, name, None) for name in options_in(SCORING)} | {
        "sources": manifest.sources,
        "images": manifest.images,
        "networks": list(dict.fromkeys(one.origin or None for one in manifest.networks)),
        "conditions": [variant and str(variant) for variant in variants],
        "map": settings.class_map,
        "seed": manifest.seed,
    }


def repeated_job(
    manifest: Manifest, chosen: Mapping[str, Any], names: Sequence[str] = _KEPT
) -> dict[str, Any]:
    """The options of these names that made a result set, but for those that are `chosen` anew."""
    stored = manifest.job or _worked_out(manifest)
    job = {name: stored.get(name) for name in names if chosen.get(name) is None}
    for name, value in job.items():
        if isinstance(value, list | tuple) and None in value:
            raise InputError(
                f"the baseline's {name} were Python objects, which cannot be kept. Give them again."
            )
    # A result set may come from anyone, so the only code that it can name is the project's own.
    for file in function_files(listed([job.get("conditions"), job.get("networks")])):
        if not (file.is_file() and file.resolve().is_relative_to(Path.cwd().resolve())):
            raise InputError(
                f"the baseline ran code from {file}, which is not in this folder. "
                "Name it again with --conditions or --network."
            )
    return job
