"""Things between the camera and the object."""

import math

import cv2
import numpy as np

from harness.core.boxes import Array, area
from harness.core.frames import Frame
from harness.core.optics import as_mask, coarse_size, fractal, scale_of, veiled
from harness.core.randomness import Randomness

_MATERIALS = np.array(
    [(70, 105, 45), (150, 115, 75), (95, 70, 45), (120, 120, 115), (175, 165, 140)]
)
_MUD = (62.0, 48.0, 34.0)


def _window(box: Array, margin: Array | float, image: Array) -> tuple[slice, slice]:
    x1, y1 = np.maximum(np.round(box[:2] - margin), 0).astype(int)
    x2, y2 = np.clip(np.round(box[2:] + margin), 0, image.shape[1::-1]).astype(int)
    return slice(y1, max(y1, y2)), slice(x1, max(x1, x2))


def _reach(window: tuple[slice, slice], box: Array, rng: np.random.Generator) -> Array:
    """How large a leaf or a scrap of card, rooted on the box's edge, must be to cover each
    pixel.
    """
    centre, size = (box[:2] + box[2:]) / 2, np.maximum(box[2:] - box[:2], 1)
    bearing, tilt = rng.uniform(0, 2 * math.pi, 2)
    root = centre + 0.5 * size * (math.cos(bearing), math.sin(bearing))
    y, x = np.ogrid[window]
    x, y = (
        ((x - root[0]) / size[0]).astype(np.float32),
        ((y - root[1]) / size[1]).astype(np.float32),
    )
    along = x * math.cos(tilt) + y * math.sin(tilt)
    across = 1.3 * (y * math.cos(tilt) - x * math.sin(tilt))
    if rng.random() < 0.5:
        return np.asarray(np.maximum(np.abs(along), np.abs(across)) + 0.01 * along)
    return np.asarray(np.hypot(along, across) + 0.25 * np.abs(across) + 0.01 * along)


def _cover(
    image: Array, box: Array, share: float, hidden: Array, kept: Array, rng: np.random.Generator
) -> None:
    """Hides `share` of the box, counting what is hidden already, and paints no `kept` pixel."""
    inside = _window(box, 0, image)
    around = _window(box, 0.8 * (box[2:] - box[:2]), image)
    within = tuple(
        slice(i.start - a.start, i.stop - a.start) for i, a in zip(inside, around, strict=True)
    )
    wanted = round(share * hidden[inside].size) - int(hidden[inside].sum())
    reach = _reach(around, box, rng)
    reach[kept[around]] = np.inf
    free = reach[within][~kept[inside]]
    if wanted <= 0 or not free.size:
        return
    last = min(wanted, free.size) - 1
    covered = reach <= np.partition(free, last)[last]
    grain = 1 + 0.12 * fractal(rng, (32, 32), (4, 14))
    color = _MATERIALS[rng.integers(len(_MATERIALS))] * min(
        0.35 + image[::16, ::16].mean() / 200, 1.2
    )
    material = cv2.resize(
        np.clip(grain[..., None] * color, 0, 240).astype(np.uint8), covered.shape[::-1]
    )
    np.copyto(image[around], material, where=covered[..., None])
    hidden[around] |= covered


def occluder(frame: Frame, share: float, randomness: Randomness) -> Array:
    image = frame.image.copy()
    objects = [truth for truth in frame.info.truth if not truth.ignore]
    boxes = np.array([truth[1:5] for truth in objects]).reshape(-1, 4)
    hidden = np.zeros(image.shape[:2], bool)
    # How many boxes lie on each pixel, and which pixels belong to boxes that are done.
    claims, settled = np.zeros(image.shape[:2], np.int16), hidden.copy()
    for box in boxes:
        claims[_window(box, 0, image)] += 1
    # Small objects go first, so that a large one's occluder cannot swallow them.
    for rank, place in enumerate(np.lexsort((*boxes.T, area(boxes)))):
        inside = _window(boxes[place], 0, image)
        kept = claims > 0
        kept[inside] = settled[inside] | hidden[inside]
        name = objects[place].object_id if objects[place].object_id >= 0 else rank
        _cover(image, boxes[place], share, hidden, kept, randomness.keyed(name))
        settled[inside] = True
    # One more hides nothing, or else an occluder would tell an alert that an object is there.
    rng = randomness.episode
    centre = rng.uniform((0.1, 0.35), (0.9, 0.55)) * image.shape[1::-1]
    half = rng.uniform(8, 24) * scale_of(image)
    _cover(image, np.concatenate([centre - half, centre + half]), share, hidden, claims > 0, rng)
    return image


def lens_dirt(frame: Frame, share: float, randomness: Randomness) -> Array:
    """Splashes of mud, far out of focus, with a thin smear round each."""
    field = fractal(randomness.episode, coarse_size(frame.image), (8, 19, 40))
    depth = field - float(np.quantile(field, 1 - share))
    opacity = 0.8 * np.clip(0.5 + 1.3 * depth, 0, 1) + 0.17 * np.clip(1 + 0.7 * depth, 0, 1)
    return veiled(frame.image, as_mask(cv2.GaussianBlur(opacity, (3, 3), 0)), _MUD)
