"""Pastes drawn signs and look-alikes into a picture, in perspective."""

from collections.abc import Sequence

import cv2
import numpy as np

from harness.core.boxes import Array, area, intersection
from harness.training.examples import Example
from sim_bridge.art.canvas import Face
from sim_bridge.art.clutter import draw_clutter, random_color
from sim_bridge.art.lookalikes import draw_lookalike
from sim_bridge.art.signs import SQUARE, draw_sign
from sim_bridge.scene import SIGNS

_PRINTS_PER_SIGN = 80
_LOOKALIKES = 900
_LEVELS = (16, 24, 36, 56, 88, 128)
_SMALLEST, _LARGEST = 10, 150


class _Sprite:
    def __init__(self, face: Face, label: int | None) -> None:
        mask = np.zeros(face.image.shape[:2], np.uint8)
        cv2.fillConvexPoly(mask, (face.outline * len(mask)).astype(np.int32), (255,))
        rgba = np.dstack([face.image, mask])
        self.levels = [
            cv2.resize(rgba, (side, side), interpolation=cv2.INTER_AREA) for side in _LEVELS
        ]
        self.outline = face.outline.astype(np.float32)
        self.label = label

    def outline_at(self, corners: Array) -> Array:
        warp = cv2.getPerspectiveTransform(SQUARE.astype(np.float32), corners.astype(np.float32))
        return np.asarray(cv2.perspectiveTransform(self.outline[None], warp)[0])


def _bounds(outline: Array) -> Array:
    return np.concatenate([outline.min(axis=0), outline.max(axis=0)])


def _corners(side: float, rng: np.random.Generator) -> Array:
    """A plate's corners round the origin, turned away and rolled a little."""
    yaw = np.clip(rng.normal(0, 0.5), -1.15, 1.15)
    roll = rng.normal(0, 0.06)
    flat = SQUARE - 0.5
    turned = flat * (np.cos(yaw), 1) / (1 + flat[:, :1] * np.sin(yaw) * side / 250)
    rolled = turned @ np.array([(np.cos(roll), np.sin(roll)), (-np.sin(roll), np.cos(roll))])
    return np.asarray((rolled + rng.normal(0, 0.015, (4, 2))) * side * rng.uniform(0.92, 1.08, 2))


def _paste(
    image: Array, sprite: _Sprite, corners: Array, box: Array, rng: np.random.Generator
) -> None:
    left, top = np.maximum(box[:2].astype(int) - 1, 0)
    region = image[top : int(box[3]) + 2, left : int(box[2]) + 2]
    level = sprite.levels[min(int(np.searchsorted(_LEVELS, box[3] - box[1])), len(_LEVELS) - 1)]
    source = (SQUARE * len(level) - 0.5).astype(np.float32)
    warp = cv2.getPerspectiveTransform(source, (corners - (left, top) - 0.5).astype(np.float32))
    rgba = cv2.warpPerspective(level, warp, region.shape[1::-1])
    # A sign against a window is far darker than the room behind it.
    backlit = rng.random() < 0.3
    gain = np.exp(rng.uniform(np.log(0.22), np.log(0.6))) if backlit else rng.uniform(0.5, 1.15)
    haze = rng.uniform(0, 40) * rng.random() * gain
    lit = cv2.convertScaleAbs(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), alpha=gain, beta=haze)
    alpha = rgba[..., 3].astype(np.float32) / 255
    region[:] = cv2.blendLinear(lit, region, alpha, 1 - alpha)


def _draw_pole(image: Array, box: Array, rng: np.random.Generator) -> None:
    x, y, side = int(box[0] + box[2]) // 2, int(box[1] + box[3]) // 2, box[3] - box[1]
    color = (np.array([215, 180, 115]) * rng.uniform(0.3, 1.1)).tolist()
    cv2.line(image, (x, y), (x, y + int(side * rng.uniform(1, 2))), color, max(1, int(side / 11)))


def _hide_part(image: Array, box: Array, rng: np.random.Generator) -> float:
    """Covers an edge or a corner, and returns the share left in view."""
    size = box[2:] - box[:2]
    centre = box[:2] + size * (0.5 + rng.choice([-1, 1], 2) * rng.uniform(0.2, 0.9, 2))
    reach = size * rng.uniform(0.2, 0.8, 2)
    cover = np.concatenate([centre - reach, centre + reach])
    x1, y1, x2, y2 = cover.astype(int).tolist()
    cv2.rectangle(image, (x1, y1), (x2, y2), random_color(rng), cv2.FILLED)
    return float(1 - intersection(cover, box) / area(box))


def _stand_before(image: Array, owners: Array, box: Array, rng: np.random.Generator) -> None:
    """A crate, a can or a robot, reaching into the box from one side or from below."""
    size = box[2:] - box[:2]
    reach = size * rng.uniform((0.7, 1.2), (2.2, 3))
    inset = size * rng.uniform(0.15, 0.6)
    left = (
        box[2] - inset[0],
        box[0] + inset[0] - reach[0],
        box[0] - rng.uniform(0, 0.6) * reach[0],
    )[choice := rng.integers(3)]
    top = box[3] - inset[1] if choice == 2 else box[1] + size[1] * rng.uniform(-0.9, 0.3)
    (x1, y1), (x2, y2) = np.maximum([(left, top), (left + reach[0], top + reach[1])], 0).astype(int)
    if image[y1:y2, x1:x2].size:
        solid = draw_clutter(rng, 24, 24, int(rng.choice([0, 0, 4, 12]))) * rng.uniform(0.5, 1)
        image[y1:y2, x1:x2] = cv2.resize(solid, image[y1:y2, x1:x2].shape[1::-1])
        owners[y1:y2, x1:x2] = 0


class Sprites:
    def __init__(self, classes: Sequence[str], rng: np.random.Generator) -> None:
        self._signs = [
            _Sprite(draw_sign(kind, rng), classes.index(kind) if kind in classes else None)
            for kind in SIGNS
            for _ in range(_PRINTS_PER_SIGN)
        ]
        self._lookalikes = [_Sprite(draw_lookalike(rng), None) for _ in range(_LOOKALIKES)]

    def _pick(self, share_of_signs: float, rng: np.random.Generator) -> _Sprite:
        stock = self._signs if rng.random() < share_of_signs else self._lookalikes
        return stock[rng.integers(len(stock))]

    def scatter(self, example: Example, count: int, rng: np.random.Generator) -> Example:
        """Draws on `example.image`, clear of the boxes it already has."""
        image, taken = example.image, example.boxes
        boxes, labels, visible = list(example.boxes), list(example.labels), list(example.visible)
        sides = np.sort(_SMALLEST * (_LARGEST / _SMALLEST) ** rng.beta(1.15, 1.6, count))[::-1]
        for side in sides:
            sprite, corners = self._pick(0.72, rng), _corners(side, rng)
            corners += rng.uniform(0.2 * side, np.subtract(image.shape[1::-1], 0.2 * side))
            box = _bounds(sprite.outline_at(corners))
            if (intersection(taken, box) > 0.1 * area(taken)).any():
                continue
            if rng.random() < 0.5:
                _draw_pole(image, box, rng)
            _paste(image, sprite, corners, box, rng)
            share = _hide_part(image, box, rng) if rng.random() < 0.12 else 1.0
            taken = np.vstack([taken, box])
            if sprite.label is not None:
                boxes.append(box)
                labels.append(sprite.label)
                visible.append(share)
        return Example(image, np.reshape(boxes, (-1, 4)), np.array(labels, int), np.array(visible))

    def crowd(self, example: Example, groups: int, rng: np.random.Generator) -> Example:
        """Adds groups of plates that hide part of each other, or stand behind something solid."""
        image, taken = example.image, example.boxes[example.visible > 0.1]
        boxes, labels, visible = list(example.boxes), list(example.labels), list(example.visible)
        for _ in range(groups):
            side = np.exp(rng.uniform(np.log(13), np.log(56)))
            centre = rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
            room = np.concatenate([centre - 1.4 * side, centre + 1.4 * side])
            if intersection(taken, room).any():
                continue
            taken = np.vstack([taken, room])
            # Which plate each pixel shows, and each plate's whole area.
            owners, plates = np.zeros(image.shape[:2], np.uint8), []
            for number in range(1, int(rng.choice([1, 2, 2, 3])) + 1):
                sprite, corners = self._pick(0.8, rng), _corners(side, rng) + centre
                outline = sprite.outline_at(corners)
                box = _bounds(outline)
                _draw_pole(image, box, rng)
                _paste(image, sprite, corners, box, rng)
                cv2.fillConvexPoly(owners, outline.round().astype(np.int32), (number,))
                plates.append((sprite.label, box, max(1, int((owners == number).sum()))))
                aside = np.array([rng.choice([-1, 1]) * rng.uniform(0.35, 1), rng.normal(0, 0.25)])
                centre = np.clip(centre + side * aside, 0, image.shape[1::-1])
                side *= rng.uniform(1, 1.35)
            if len(plates) == 1 or rng.random() < 0.25:
                _stand_before(image, owners, plates[0][1], rng)
            for number, (label, box, whole) in enumerate(plates, 1):
                if label is not None:
                    boxes.append(box)
                    labels.append(label)
                    # Taught a little past the limit, so that the network is still sure at it.
                    visible.append(min(1, 1.25 * (owners == number).sum() / whole))
        return Example(image, np.reshape(boxes, (-1, 4)), np.array(labels, int), np.array(visible))
