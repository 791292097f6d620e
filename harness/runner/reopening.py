"""Opens a result set's frames again, from the sources that it names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant, built_in_variant
from harness.core.errors import InputError
from harness.core.frames import Clip, Source, Truth
from harness.runner.samples import sampled
from harness.sources.catalog import open_all
from harness.sources.labelled_clip import LabelledClip


def changed_sources(result: ResultSet) -> InputError:
    sources = ", ".join(result.manifest.sources)
    return InputError(f"{sources} no longer gives the frames of {result.path}. Run it again.")


def _with_stored_labels(result: ResultSet, clips: Sequence[Clip], first: int) -> Iterator[Clip]:
    boxes: dict[int, list[Truth]] = {}
    for frame_id, *box in result.truth[["frame_id", *Truth._fields]].itertuples(index=False):
        boxes.setdefault(frame_id, []).append(Truth(*box))
    for clip in clips:
        yield LabelledClip(clip, [tuple(boxes.get(first + n, ())) for n in range(len(clip))])
        first += len(clip)


def reopened(result: ResultSet) -> tuple[list[Source], list[Clip]]:
    """Its sources, and their clips in the order of `frame_id`, with any labels that a model made.

    Whoever uses the frames must check that their pixels are still the same.
    """
    manifest, clips = result.manifest, list[Clip]()
    sources = open_all(manifest.sources, Path(manifest.images) if manifest.images else None)
    count = (manifest.job or {}).get("sample")
    by_name = {one.name: sampled(one, count, manifest.seed).clips for one in sources}
    for record in manifest.scenarios:
        own = by_name.get(record.name, ())
        if sum(map(len, own)) != record.frames:
            raise changed_sources(result)
        if manifest.reference and record.name in manifest.reference.scenarios:
            own = list(_with_stored_labels(result, own, sum(map(len, clips))))
        clips += own
    return sources, clips


def stored_variants(result: ResultSet) -> Iterator[Variant]:
    for record in result.manifest.conditions:
        variant = built_in_variant(record.name, record.severity)
        if variant is None or variant.version != record.version:
            raise InputError(
                f"{record.name} is not a built-in condition of this version, so its frames cannot "
                "be made again. Choose others with --conditions."
            )
        yield variant
