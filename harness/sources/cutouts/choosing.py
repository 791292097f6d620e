"""Chooses the whole, unhidden examples of a class, cuts them out, and keeps the clean ones."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from harness.core.boxes import Array, area, intersection
from harness.core.cache import Cache, cache_folder
from harness.core.class_names import class_key
from harness.core.digests import digest
from harness.core.errors import InputError, unknown_name
from harness.core.frames import Truth, as_text
from harness.sources.cutouts import masks
from harness.sources.datasets.outlines import Outline
from harness.sources.datasets.photo_clips import LocatedPhoto, PhotoClip, photo_source
from harness.sources.datasets.placing import image_size, scaled
from harness.sources.datasets.recognise import read_data_set

MOST_CUT_OUTS = 40
_VERSION = 1  # raised whenever the same photos would give other cut-outs
_TRIED = 3 * MOST_CUT_OUTS
_SMALLEST, _AMPLE, _LARGEST = 32, 120, 384  # an object's longer side, in pixels
_MOST_COVERED = 0.03
_MARGIN = 0.15


class CutOut(NamedTuple):
    picture: Array  # RGBA, uint8, cropped to the object
    photo: str  # as the labels name it


class _Example(NamedTuple):
    located: LocatedPhoto
    box: Truth  # in pixels
    outline: Outline | None

    @property
    def size(self) -> tuple[float, float]:
        return self.box.x2 - self.box.x1, self.box.y2 - self.box.y1


class _Crop(NamedTuple):
    image: Array  # the box and a margin
    box: masks.Window
    drawn: Array | None  # the mask that the labels give
    photo: str


def labelled_photos(path: Path, images: Path | None = None) -> list[LocatedPhoto]:
    """With their outlines, which a source's clips leave behind."""
    data = read_data_set(path, images)
    clips = cast(Sequence[PhotoClip], photo_source(path, data, images, "--images").clips)
    located = (one for clip in clips for one in clip.photos)
    return [one._replace(photo=photo) for one, photo in zip(located, data.photos, strict=True)]


def _is_hidden(box: Truth, others: Sequence[Truth], has_outline: bool) -> bool:
    """What stands lower in the picture is nearer. Without an outline, what is behind gets in."""
    if box.occlusion > 0 or box.visible_share < 0.95:
        return True
    corners, boxes = np.array(box[1:5]), np.reshape([one[1:5] for one in others], (-1, 4))
    covered = intersection(corners, boxes) / area(corners)
    is_behind = boxes[:, 3] < box.y2 - 0.05 * (box.y2 - box.y1)
    return bool((covered > np.where(is_behind, 1 if has_outline else 0.15, _MOST_COVERED)).any())


def _whole_examples(one: LocatedPhoto, key: str) -> Iterator[_Example]:
    photo = one.photo
    if not any(class_key(box.label) == key for box in photo.truth):
        return
    width, height = image_size(one.path) or one.image().shape[1::-1]
    truth = scaled(photo.truth, width, height) if photo.normalised else photo.truth
    edge = max(2, 0.005 * max(width, height))
    for place, (box, outline) in enumerate(zip_longest(truth, photo.outlines)):
        example = _Example(one, box, outline)
        if (
            class_key(box.label) == key
            and not box.ignore
            and max(example.size) >= _SMALLEST
            and min(example.size) >= _SMALLEST / 8
            and min(box.x1, box.y1, width - box.x2, height - box.y2) >= edge
            and not _is_hidden(box, [*truth[:place], *truth[place + 1 :]], bool(outline))
        ):
            yield example


def _stretches(count: int, parts: int) -> list[Array]:
    return np.array_split(np.arange(count), min(parts, count))


def _worth_cutting(examples: Sequence[_Example]) -> list[_Example]:
    """The largest from each stretch of the data, since neighbours often show one object."""
    outlined = [one for one in examples if one.outline]
    examples = outlined if len(outlined) >= MOST_CUT_OUTS / 2 else examples
    sides = np.array([max(one.size) for one in examples])
    # All get one height in a scene, which would be wrong for someone who sits or lies.
    shapes = np.log([one.size[0] / one.size[1] for one in examples])
    is_usual = abs(shapes - np.quantile(shapes, 0.5, method="lower")) < math.log(1.7)
    large = min(_AMPLE, np.quantile(sides[is_usual], 0.3))
    usable = np.flatnonzero(is_usual & ((sides >= large) | (is_usual.sum() < MOST_CUT_OUTS / 2)))
    return [examples[usable[part[len(part) // 2]]] for part in _stretches(len(usable), _TRIED)]


def _drawn_mask(example: _Example, size: tuple[int, int]) -> Array | None:
    if example.outline is None:
        return None
    try:
        mask = example.outline.mask(size)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{example.located.photo.file}: the outline of a '{example.box.label}' cannot be read "
            f"({error}). Draw it again, or remove it and keep the box."
        ) from error
    # Some tools write a box as an outline of four corners.
    return mask if mask.mean() < 0.97 * 255 else None


def _crop(example: _Example) -> _Crop:
    x1, y1, x2, y2 = map(round, example.box[1:5])
    margin = round(_MARGIN * math.sqrt((x2 - x1) * (y2 - y1))) + 2
    left, top = max(0, x1 - margin), max(0, y1 - margin)
    image = example.located.image()[top : y2 + margin, left : x2 + margin].copy()
    if (scale := min(1, _LARGEST / max(example.size))) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    rows, columns = (
        slice(int(start * scale), math.ceil(stop * scale))
        for start, stop in ((y1 - top, y2 - top), (x1 - left, x2 - left))
    )
    height, width = image[rows, columns].shape[:2]
    photo = example.located.photo
    name = f"{photo.file}, frame {photo.frame}" if example.located.is_in_stream else photo.file
    return _Crop(image, (rows, columns), _drawn_mask(example, (width, height)), as_text(name))


def _usual_shape(found: Sequence[Array]) -> Array | None:
    """Objects face either way, so it is symmetric."""
    shapes = [masks.shape_of(mask) for mask in found if masks.span(mask) > 0.75]
    if len(shapes) < 5:
        return None
    mean = np.mean(shapes, axis=0)
    return np.asarray((mean + mean[:, ::-1]) / 2)


def _mask(crop: _Crop, usual: Array | None = None) -> Array:
    return masks.mask_in_box(crop.image, crop.box, usual) if crop.drawn is None else crop.drawn


def _cleanness(crop: _Crop, mask: Array, usual: Array | None) -> float:
    """0 where the cut has failed."""
    if not masks.in_one_piece(mask) or masks.span(mask) < 0.75:
        return 0
    likeness = 1 if usual is None else masks.likeness(masks.shape_of(mask), usual)
    return likeness * (masks.smoothness(mask) ** 2 if crop.drawn is None else 1)


def _cut_out(crop: _Crop, mask: Array) -> CutOut:
    x, y, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    picture = np.dstack([crop.image[crop.box], mask])[y : y + height, x : x + width]
    return CutOut(np.ascontiguousarray(picture), crop.photo)


def _cut(examples: Sequence[_Example]) -> list[CutOut]:
    crops = [_crop(one) for one in examples]
    # A first cut of some shows the class's usual shape, which then guides the cut of all.
    usual = _usual_shape([_mask(crop) for crop in crops[:: math.ceil(len(crops) / 30)]])
    found = [_mask(crop, usual) for crop in crops]
    scores = np.array([_cleanness(*one, usual) for one in zip(crops, found, strict=True)])
    least = max(1e-6, 0.75 * np.quantile(scores, 0.9))
    best = (part[scores[part].argmax()] for part in _stretches(len(crops), MOST_CUT_OUTS))
    return [_cut_out(crops[one], found[one]) for one in best if scores[one] >= least]


def _cached_cut(examples: Sequence[_Example]) -> list[CutOut]:
    photos = [
        one.located._replace(photo=one.located.photo._replace(outlines=())) for one in examples
    ]
    key = digest(_VERSION, PhotoClip("", photos).content_key(), [one[1:] for one in examples])
    cache = Cache(cache_folder())
    if cache.obstacle():
        return _cut(examples)
    if content := cache.get(key, ["cut-outs"]).get("cut-outs"):
        arrays = np.load(io.BytesIO(content))
        return [CutOut(arrays[f"arr_{n}"], str(name)) for n, name in enumerate(arrays["photos"])]
    found, file = _cut(examples), io.BytesIO()
    np.savez(file, *(one.picture for one in found), photos=[one.photo for one in found])
    cache.put(key, {"cut-outs": file.getvalue()})
    return found


def cut_outs_among(photos: Sequence[LocatedPhoto], label: str, place: object) -> list[CutOut]:
    """Errors name `place`."""
    key = class_key(label)
    labels = [box.label for one in photos for box in one.photo.truth if box.label]
    if not labels:
        raise InputError(f"{place}: has no labelled objects to cut out.")
    if not (count := [*map(class_key, labels)].count(key)):
        raise InputError(f"{place}: {unknown_name('class', label, sorted(set(labels)))}")
    examples = [example for one in photos for example in _whole_examples(one, key)]
    if examples and (found := _cached_cut(_worth_cutting(examples))):
        return found
    cause = (
        "those that are whole do not stand out from their background. Label a few with outlines"
        if examples
        else f"each is at the picture's edge, partly hidden, or under {_SMALLEST} pixels. "
        "Add photos that show the whole object"
    )
    raise InputError(f"{place}: none of its {count} '{label}' boxes can be cut out: {cause}.")


def cut_outs(path: Path, label: str) -> list[CutOut]:
    """Up to 40 examples of a data set's class, spread over the data set."""
    return cut_outs_among(labelled_photos(Path(path)), label, path)
