"""Puts a photo's boxes in the pixels of its upright image."""

from pathlib import Path

import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.core.images import read_image
from harness.sources.datasets.data_set import Photo

_OVERHANG = 1.1


def _turned_upright(corners: Array, image: Array, path: str) -> Array:
    """For boxes drawn by a tool that ignored the EXIF tag. Without a tag, they stay."""
    transposed = read_image(Path(path), upright=False).swapaxes(0, 1)
    height, width = image.shape[:2]
    for down, across in ((1, -1), (-1, 1), (1, 1), (-1, -1)):
        if np.array_equal(transposed[::down, ::across], image):
            xs, ys = corners[:, 1::2], corners[:, ::2]
            xs = xs if across > 0 else width - xs[:, ::-1]
            ys = ys if down > 0 else height - ys[:, ::-1]
            return np.stack([xs, ys], axis=2).reshape(-1, 4)
    return corners


def placed_truth(photo: Photo, image: Array, path: str) -> tuple[Truth, ...]:
    size = image.shape[1::-1]
    if not (photo.truth and (photo.normalised or photo.stated_size not in (size, (0, 0)))):
        return photo.truth
    corners = np.array([box[1:5] for box in photo.truth])
    if photo.normalised:
        # Six decimals of a share are finer than this, so whole pixels come back whole.
        corners = (corners * (size * 2)).round(2)
    elif (corners[:, 2:] <= np.add(photo.stated_size, 1)).all():
        if photo.stated_size == size[::-1]:
            corners = _turned_upright(corners, image, path)
        if (corners[:, 2:] > np.multiply(size, _OVERHANG)).any():
            raise InputError(
                f"{path}: is {size[0]}×{size[1]}, but its boxes were drawn on an image of "
                f"{photo.stated_size[0]:g}×{photo.stated_size[1]:g} and lie outside it. "
                "Use the original image, or scale the boxes."
            )
    return tuple(
        box._replace(x1=x1, y1=y1, x2=x2, y2=y2)
        for box, (x1, y1, x2, y2) in zip(photo.truth, corners.tolist(), strict=True)
    )
