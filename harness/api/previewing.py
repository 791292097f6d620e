"""`harness.preview`: shows a source's frames with their truth."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.conditions.variants import (
    ConditionLike,
    Variant,
    parse_conditions,
    with_functions_loaded,
)
from harness.core.boxes import Array
from harness.core.drawing import VIDEO_CODECS, Mark, annotated, contact_sheet, write_video
from harness.core.errors import InputError
from harness.core.frames import Clip, Frame, files_of
from harness.core.images import encode_image
from harness.core.writer import Form, Writer
from harness.runner.job import PathLike, listed, optional_path
from harness.sources.catalog import open_all

_SHEETS = (".png", ".jpg", ".jpeg")
_TILES, _MOST_TILES, _TILE_WIDTH = 30, 400, 400
_VIDEO_FPS = 5


def _drawn(frame: Frame, variant: Variant, widest: int | None) -> Array:
    info = frame.info
    marks = [
        Mark("ignored", box[1:5]) if box.ignore else Mark("truth", box[1:5], box.label)
        for box in info.truth
    ]
    if variant.condition is None:
        caption = info.file or f"{info.scenario} {info.episode}, frame {info.frame}"
    else:
        caption = f"{variant}  {variant.describe(frame.depth is not None)}"
    return annotated(variant.apply(frame, 0), marks, caption.replace("×", "x"), widest)


def _spread(clips: Sequence[Clip], count: int | None) -> Iterator[Frame]:
    """`count` frames from evenly spaced places, or all of them."""
    owner = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    count = min(count or len(owner), len(owner))
    chosen = ((np.arange(count) + 0.5) * len(owner) / count).astype(int)
    places = chosen - np.searchsorted(owner, owner[chosen])
    for number in np.unique(owner[chosen]):
        yield from clips[number].frames(places[owner[chosen] == number].tolist())


def preview(
    source: PathLike | Sequence[PathLike],
    out: PathLike = "preview.png",
    *,
    conditions: ConditionLike | Sequence[ConditionLike] | None = None,
    frames: int | None = None,
    images: PathLike | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes a contact sheet or a video, by the ending of `out`. Grey boxes are ignore regions."""
    path, variants = (
        Path(out),
        parse_conditions(with_functions_loaded(listed(conditions)) or ["clean"]),
    )
    suffix = path.suffix.lower()
    if suffix not in (*_SHEETS, *VIDEO_CODECS):
        raise InputError(f"--out {path}: end it in one of {', '.join([*_SHEETS, *VIDEO_CODECS])}.")
    if frames is not None and (
        frames < 1 or (suffix in _SHEETS and frames * len(variants) > _MOST_TILES)
    ):
        raise InputError(
            f"--frames {frames}: a sheet holds 1 to {_MOST_TILES} pictures. "
            "For more, write a video."
        )
    sources = open_all(listed(source), optional_path(images))
    clips = [clip for one in sources for clip in one.clips]
    writer = Writer("preview", files_of(sources), overwrite)
    writer.check(path)
    if suffix in VIDEO_CODECS:
        write_video(
            (_drawn(frame, v, None) for v in variants for frame in _spread(clips, frames)),
            path,
            _VIDEO_FPS,
            writer,
        )
    else:
        chosen = _spread(clips, frames or max(1, _TILES // len(variants)))
        tiles = [_drawn(frame, variant, _TILE_WIDTH) for frame in chosen for variant in variants]
        sheet = contact_sheet(tiles, len(variants) if 3 <= len(variants) <= 8 else 5)
        writer.write(path, encode_image(sheet, suffix), Form.MEDIA)
    return path
