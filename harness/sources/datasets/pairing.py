"""Pairs a folder of label files, one for each image, with the images."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets.listing import counting_order, endings, folded, names_in, stem_of
from harness.sources.datasets.photos import DataSet, Photo, some


def _claimed(photos: Sequence[Photo], stems: Collection[str]) -> set[str]:
    """The stem of each photo's image. A photo's own name may or may not have an extension."""
    claimed = set()
    for photo in photos:
        names = (photo.file, *endings(photo.other_name)[-1:])
        keys = (key for name in names for key in (folded(name), stem_of(name)))
        claimed.add(next((key for key in keys if key in stems), ""))
    return claimed


def with_spare_images(
    data: DataSet, images: Path | None, are_empty: bool, listed: Sequence[str] = ()
) -> DataSet:
    """Accounts for the images that have no label file: as empty frames, or as left out."""
    listings = (
        names_in(path, IMAGE_SUFFIXES) for path in ([images] if images else data.image_folders)
    )
    names = listed or next(filter(None, listings), [])
    claimed = _claimed(data.photos, set(map(stem_of, names)))
    spare = [name for name in names if stem_of(name) not in claimed]
    if not spare:
        return data
    fate = "count as having no objects" if are_empty else "are left out"
    note = f"{data.path}: {len(spare)} images have no label file, and {fate}: {some(spare)}."
    photos = [*data.photos, *(Photo(name, ()) for name in spare if are_empty)]
    photos.sort(key=lambda photo: counting_order(photo.file))
    return replace(data, photos=photos, notes=(*data.notes, note))
