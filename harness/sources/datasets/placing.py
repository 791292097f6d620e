"""Checks boxes against their images, which may have been turned or resized since labelling."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from PIL import ExifTags, Image

from harness.core.errors import InputError, first_few
from harness.core.frames import Truth
from harness.sources.datasets.data_set import DataSet, Photo, looks_normalised
from harness.sources.video import frame_size, has_video_suffix

Size = tuple[float, float]
_OVERHANG = 1.1  # a box that ends this far out was drawn on some other image
_ROUNDING_PIXELS = 2
# So many boxes would hardly all lie in one corner of the image that they were drawn on.
_TELLING_BOXES = 10
# By EXIF orientation: whether x and y are exchanged, and then whether each is mirrored.
_TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


@dataclass
class _Placed:
    """A photo while its boxes are moved on to its image."""

    photo: Photo
    path: str
    size: Size  # of the upright image
    turn: tuple[bool, bool, bool] | None = None

    @property
    def stated(self) -> Size | None:
        size = self.photo.stated_size
        return size if all(0 < side < math.inf for side in size) else None

    def fits(self, size: Size) -> bool:
        width, height = (side * _OVERHANG for side in size)
        return all(box.x2 <= width and box.y2 <= height for box in self.photo.truth)


def _measured(photo: Photo, path: str) -> _Placed | None:
    """From the image's header. None where that is unreadable, which decoding will report."""
    if has_video_suffix(path):
        return _Placed(photo, path, frame_size(path))
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            # Pillow would decode a whole PNG in search of a tag.
            has_tags = "exif" in image.info
            turn = (
                _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1)) if has_tags else None
            )
            width, height = image.size
    except Exception:  # each of Pillow's decoders fails in its own way
        return None
    return _Placed(photo, path, (height, width) if turn and turn[0] else (width, height), turn)


def image_size(path: str) -> Size | None:
    """Upright, and without decoding it. None where its header does not tell."""
    one = _measured(Photo(path, ()), path)
    return one.size if one else None


def _with_corners(box: Truth, x1: float, y1: float, x2: float, y2: float) -> Truth:
    return box._replace(x1=x1, y1=y1, x2=x2, y2=y2)


def scaled(truth: Sequence[Truth], across: float, down: float) -> tuple[Truth, ...]:
    corners = np.reshape([box[1:5] for box in truth], (-1, 4)) * (across, down, across, down)
    # Labels hold six decimals of a fraction, which is finer than this: whole pixels stay whole.
    rounded = corners.round(2).tolist()
    return tuple(_with_corners(box, *edges) for box, edges in zip(truth, rounded, strict=True))


def _drawn_unturned(one: _Placed) -> bool | None:
    """Only a quarter turn of an oblong image shows which way up the labelling tool had it."""
    width, height = one.size
    if not (one.turn and one.turn[0] and width != height):
        return None
    upright, unturned = one.fits(one.size), one.fits((height, width))
    if one.stated and one.stated[0] != one.stated[1]:
        states_unturned = (one.stated[0] > one.stated[1]) != (width > height)
        return states_unturned and (one.fits(one.stated) or not upright)
    return None if upright == unturned else unturned


def _turn_upright(one: _Placed) -> None:
    assert one.turn
    is_transposed, mirrors_x, mirrors_y = one.turn
    stated = one.stated and (one.stated[::-1] if is_transposed else one.stated)
    (width, height), truth = stated or one.size, []
    for box in one.photo.truth:
        x1, y1, x2, y2 = (box.y1, box.x1, box.y2, box.x2) if is_transposed else box[1:5]
        x1, x2 = (width - x2, width - x1) if mirrors_x else (x1, x2)
        y1, y2 = (height - y2, height - y1) if mirrors_y else (y1, y2)
        truth.append(_with_corners(box, x1, y1, x2, y2))
    outlines = tuple(drawn and drawn._replace(turn=one.turn) for drawn in one.photo.outlines)
    one.photo = one.photo._replace(
        truth=tuple(truth), stated_size=(width, height), outlines=outlines
    )


def _follow_exif(photos: Sequence[_Placed]) -> list[str]:
    """Photos that show whether the tool ignored EXIF speak for those that cannot."""
    tagged = [(one, _drawn_unturned(one)) for one in photos if one.turn]
    shown = {unturned for _, unturned in tagged} - {None}
    unsure = [one.path for one, unturned in tagged if unturned is None and one.photo.truth]
    if unsure and len(shown) > 1:
        raise InputError(
            f"{first_few(unsure)}: turned by an EXIF tag, which the labels of other photos here "
            "follow in some cases and not in others. Save these upright, and check their boxes."
        )
    for one, unturned in tagged:
        if unturned or (unturned is None and shown == {True}):
            _turn_upright(one)
    if shown or not unsure:
        return []
    return [
        f"{first_few(unsure)}: turned by an EXIF tag. The boxes are taken to be drawn on the "
        "upright image. Check them with `eyechart preview`."
    ]


def _is_near(a: Size, b: Size, pixels: float = _ROUNDING_PIXELS) -> bool:
    return abs(a[0] - b[0]) <= pixels and abs(a[1] - b[1]) <= pixels


def _has_shape_of(size: Size, stated: Size) -> bool:
    small, large = sorted((size, stated))
    return _is_near(small, (small[0], large[1] * small[0] / large[0]))


def _settle_size(stated: Size, photos: Sequence[_Placed]) -> str:
    """For photos that all state one size, and have another. Returns a note."""
    first, (width, height) = photos[0], stated
    found = (
        f"{first_few([one.path for one in photos])}: the image is {first.size[0]}×{first.size[1]}, "
        f"but the labels state {width:g}×{height:g}"
    )
    fit_images = all(one.fits(one.size) for one in photos)
    is_exchanged = all(one.size == (height, width) for one in photos)
    if fit_images and (is_exchanged or not all(one.fits(stated) for one in photos)):
        return f"{found}. That size is taken for a mistake, and the boxes are used as they are."
    shrunk = [one for one in photos if one.size[0] * _OVERHANG**2 < width]
    may_be_scaled = fit_images and sum(len(one.photo.truth) for one in shrunk) >= _TELLING_BOXES
    if may_be_scaled or not all(_has_shape_of(one.size, stated) for one in photos):
        raise InputError(
            f"{found}, so it is unclear where the boxes lie. Use the images that were labelled "
            "or, if the boxes fit these, correct the size in the labels."
        )
    for one in photos:
        truth = scaled(one.photo.truth, one.size[0] / width, one.size[1] / height)
        one.photo = one.photo._replace(truth=truth)
    return f"{found}. The boxes are scaled to the image."


def _follow_resizing(photos: Sequence[_Placed]) -> list[str]:
    by_stated = defaultdict(list)
    for one in photos:
        if one.photo.truth and one.stated and not _is_near(one.stated, one.size):
            by_stated[one.stated].append(one)
    notes = [_settle_size(*group) for group in by_stated.items()]
    others = sum(map(len, [*by_stated.values()][1:]))
    return [f"{notes[0]} {others} more images differ from their labels' size."] if others else notes


def _drop_boxes_outside(data: DataSet, photos: Sequence[_Placed]) -> list[str]:
    total, outside = sum(len(one.photo.truth) for one in photos), list[str]()
    for one in photos:
        (width, height), truth = one.size, one.photo.truth
        inside = [b.x1 < width and b.y1 < height and b.x2 > 0 and b.y2 > 0 for b in truth]
        if not all(inside):
            outside += [one.photo.file] * inside.count(False)
            outlines = tuple(compress(one.photo.outlines, inside))
            one.photo = one.photo._replace(truth=tuple(compress(truth, inside)), outlines=outlines)
    found = (
        f"{data.path}: {len(outside)} of its {total} boxes lie wholly outside their image, in "
        f"{first_few([*dict.fromkeys(outside)])}."
    )
    if 2 * len(outside) > total:
        raise InputError(f"{found} Use the images that were labelled, or correct the boxes.")
    return [f"{found} They are left out."] if outside else []


def placed(data: DataSet) -> DataSet:
    """With its boxes on the upright images. Normalised boxes stay normalised."""
    by_index = {}
    for index, (photo, path) in enumerate(zip(data.photos, data.image_paths, strict=True)):
        if photo.normalised:
            by_index[index] = _Placed(photo, photo.file, (1, 1))
        elif looks_normalised([box[1:5] for box in photo.truth]):
            raise InputError(
                f"{data.path}: the boxes of {photo.file} run from 0 to 1, but {data.format} "
                "boxes are in pixels. Multiply them by the image's width and height."
            )
        elif path and (photo.truth or any(photo.stated_size)) and (one := _measured(photo, path)):
            by_index[index] = one
    photos = list(by_index.values())
    notes = [*_follow_exif(photos), *_follow_resizing(photos), *_drop_boxes_outside(data, photos)]
    moved = [by_index[n].photo if n in by_index else photo for n, photo in enumerate(data.photos)]
    return replace(data, photos=moved, notes=(*data.notes, *notes))
