"""The user's own photos, in place of the outdoor world's ground and sky."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from harness.core.errors import InputError
from harness.core.frames import EVERY_CLASS, Clip, Frame, Truth
from harness.sources.datasets.photo_clips import photo_source
from harness.sources.datasets.recognise import read_data_set
from sim_bridge.scene import Camera, Picture

# Every photo that is used stays in memory, at the camera's size.
_MOST_PIXELS = 100 * 10**6


class Backdrop(NamedTuple):
    picture: Picture
    regions: tuple[Truth, ...]  # what the photo's own labels say is in it already


def _fitted(frame: Frame, width: int, height: int) -> Backdrop:
    """Scaled until it fills the picture, and cut equally from both sides."""
    rows, columns = frame.image.shape[:2]
    scale = max(width / columns, height / rows)
    kept = max(1, round(width / scale)), max(1, round(height / scale))
    left, top = (columns - kept[0]) // 2, (rows - kept[1]) // 2
    pixels = cv2.resize(
        frame.image[top : top + kept[1], left : left + kept[0]],
        (width, height),
        interpolation=cv2.INTER_AREA if scale <= 1 else cv2.INTER_CUBIC,
    )
    regions = []
    for box in frame.info.truth:
        corners = (np.reshape(box[1:5], (2, 2)) - (left, top)) * scale
        (x1, y1), (x2, y2) = np.clip(corners, 0, (width, height)).tolist()
        if x1 < x2 and y1 < y2:
            # Whatever the photo calls it, the scenario may have another name for it.
            regions.append(Truth("", x1, y1, x2, y2, True, EVERY_CLASS))
    return Backdrop(Picture(pixels), tuple(regions))


@dataclass(frozen=True)
class Backdrops:
    photos: tuple[tuple[Clip, int], ...]
    size: tuple[int, int]
    files: tuple[Path, ...]
    _read: dict[int, Backdrop] = field(default_factory=dict)

    def draw(self, rng: np.random.Generator) -> Backdrop:
        number = int(rng.integers(len(self.photos)))
        if number not in self._read:
            clip, place = self.photos[number]
            self._read[number] = _fitted(next(clip.frames([place])), *self.size)
        return self._read[number]


def read_backdrops(path: Path, camera: Camera) -> Backdrops:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    source = photo_source(path, read_data_set(path, None), None, "--images")
    photos = [(clip, place) for clip in source.clips for place in range(len(clip))]
    count = min(len(photos), _MOST_PIXELS // (camera.width * camera.height))
    spread = tuple(photos[n * len(photos) // count] for n in range(count))
    return Backdrops(spread, (camera.width, camera.height), source.files)
