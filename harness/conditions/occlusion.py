"""Things between the camera and the object."""

import math
from functools import lru_cache

import cv2
import numpy as np

from harness.core.boxes import Array, area
from harness.core.frames import CLIP_FRAMES, Frame
from harness.core.optics import as_mask, blend_color, coarse_size, scale_of, size_of, smooth_noise
from harness.core.randomness import Key, Randomness, generator

_MATERIALS = np.array(
    [(70, 105, 45), (150, 115, 75), (95, 70, 45), (120, 120, 115), (175, 165, 140)]
)
_MUD = (62.0, 48.0, 34.0)
_BAND_ROWS = 128
Window = tuple[slice, slice]  # rows and columns


def _window(box: Array, margin: Array | float, image: Array) -> Window:
    x1, y1 = (max(round(edge), 0) for edge in (box[:2] - margin).tolist())
    x2, y2 = (round(edge) for edge in (box[2:] + margin).tolist())
    height, width = image.shape[:2]
    return slice(y1, max(y1, min(y2, height))), slice(x1, max(x1, min(x2, width)))


def _bands(window: Window) -> list[Window]:
    """So that a large photo is never held as floats."""
    rows, columns = window
    tops = range(rows.start, rows.stop, _BAND_ROWS)
    return [(slice(top, min(top + _BAND_ROWS, rows.stop)), columns) for top in tops]


class _Occluder:
    """A leaf or a scrap of card, rooted on a box's edge."""

    def __init__(self, box: Array, rng: np.random.Generator) -> None:
        centre, self.size = (box[:2] + box[2:]) / 2, np.maximum(box[2:] - box[:2], 1)
        bearing, tilt = rng.uniform(0, 2 * math.pi, 2)
        self.root = centre + 0.5 * self.size * (math.cos(bearing), math.sin(bearing))
        self._cos, self._sin, self._is_card = math.cos(tilt), math.sin(tilt), rng.random() < 0.5

    def radii(self, window: Window, kept: Array) -> Array:
        """How large it must be to cover each pixel, in multiples of the box's size."""
        rows, columns = (np.arange(part.start, part.stop) for part in window)
        x = ((columns - self.root[0]) / self.size[0]).astype(np.float32)
        y = ((rows - self.root[1]) / self.size[1]).astype(np.float32)[:, None]
        along, across = x * self._cos + y * self._sin, 1.3 * (y * self._cos - x * self._sin)
        if self._is_card:
            radii: Array = np.maximum(np.abs(along), np.abs(across)) + 0.01 * along
        else:
            radii = np.hypot(along, across) + 0.25 * np.abs(across) + 0.01 * along
        radii[kept[window]] = np.inf
        return radii

    def radius_covering(self, pixels: int, window: Window, kept: Array) -> float:
        radii = np.empty(kept[window].shape, np.float32)
        for number, band in enumerate(_bands(window)):
            radii[number * _BAND_ROWS :][:_BAND_ROWS] = self.radii(band, kept)
        radii.ravel().partition(pixels - 1)
        return float(radii.flat[pixels - 1])


def _cover(
    image: Array, box: Array, share: float, hidden: Array, kept: Array, rng: np.random.Generator
) -> None:
    """Hides `share` of the box, counting what is hidden already, and paints no `kept` pixel."""
    inside, around = (_window(box, margin * (box[2:] - box[:2]), image) for margin in (0, 0.8))
    wanted = round(share * hidden[inside].size) - np.count_nonzero(hidden[inside])
    wanted = min(wanted, kept[inside].size - np.count_nonzero(kept[inside]))
    if wanted <= 0:
        return
    shape = _Occluder(box, rng)
    radius = shape.radius_covering(int(wanted), inside, kept)
    grain = 1 + 0.12 * smooth_noise(rng, (32, 32), (4, 14))
    brightness = min(0.35 + image[::16, ::16].mean() / 200, 1.2)
    color = _MATERIALS[rng.integers(len(_MATERIALS))] * brightness
    texture = np.clip(grain[..., None] * color, 0, 240).astype(np.uint8)
    material = cv2.resize(texture, size_of(image[around]))
    # No corner of it lies farther from its root than this.
    extent = np.tile(shape.root - (around[1].start, around[0].start), 2)
    for part in _bands(_window(extent, 1.3 * radius * shape.size + 2, material)):
        rows, columns = (
            slice(own.start + outer.start, own.stop + outer.start)
            for own, outer in zip(part, around, strict=True)
        )
        covered = shape.radii((rows, columns), kept) <= radius
        cv2.copyTo(material[part], covered.view(np.uint8), image[rows, columns])
        hidden[rows, columns] |= covered


def occluder(frame: Frame, share: float, randomness: Randomness) -> Array:
    image = frame.image.copy()
    objects = [truth for truth in frame.info.truth if not truth.ignore]
    boxes = np.array([truth[1:5] for truth in objects]).reshape(-1, 4)
    windows = [_window(box, 0, image) for box in boxes]
    # `kept` pixels lie in some box, and `done` ones in a box that has its occluder.
    hidden, kept, done = np.zeros((3, *image.shape[:2]), bool)
    for inside in windows:
        kept[inside] = True
    is_still = frame.info.pixel_key and not frame.info.footage_key
    # Small objects go first, so that a large one's occluder cannot swallow them.
    for rank, index in enumerate(np.lexsort((*boxes.T, area(boxes)))):
        inside, track = windows[index], objects[index].object_id
        np.logical_or(done[inside], hidden[inside], out=kept[inside])
        # Only some formats give tracks, and a still must degrade alike in all of them.
        rng = randomness.keyed(rank if track < 0 or is_still else track)
        _cover(image, boxes[index], share, hidden, kept, rng)
        kept[inside] = done[inside] = True
    # One more hides nothing, or else an occluder would tell an alert that an object is there.
    rng = randomness.episode
    centre = rng.uniform((0.1, 0.35), (0.9, 0.55)) * image.shape[1::-1]
    half = rng.uniform(8, 24) * scale_of(image)
    _cover(image, np.concatenate([centre - half, centre + half]), share, hidden, kept, rng)
    return image


@lru_cache(maxsize=CLIP_FRAMES)
def _mud(key: Key, size: tuple[int, int], share: float) -> Array:
    field = smooth_noise(generator(key), size, (8, 19, 40))
    depth = field - float(np.quantile(field, 1 - share))
    opacity = 0.8 * np.clip(0.5 + 1.3 * depth, 0, 1) + 0.17 * np.clip(1 + 0.7 * depth, 0, 1)
    return as_mask(cv2.GaussianBlur(opacity, (3, 3), 0))


def lens_dirt(frame: Frame, share: float, randomness: Randomness) -> Array:
    """Splashes of mud, far out of focus, with a thin smear round each."""
    return blend_color(frame.image, _mud(randomness.key, coarse_size(frame.image), share), _MUD)
