"""The outdoor ground: its colours across the road, and the grain that lies over them."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

PROFILE_TEXEL_MM = 20.0
GRAIN_TEXELS_MM = (0.6, 2.4, 22.0, 240.0)
DASH_PERIOD, DASH_SHARE = 9000.0, 0.4
PAINT = (215, 215, 208)
_PROFILE_TEXELS, _BLUR_LEVELS = 2048, 11
_TILE = 512
_GRASSES = np.array([(78, 104, 52), (96, 112, 58), (62, 88, 48), (122, 120, 76)])


def _close_up(is_grass: bool, rng: np.random.Generator) -> NDArray[Any]:
    """Blades of grass, or the stones in asphalt: a tile with sharp edges, as a low camera sees."""
    tile = np.zeros((2 * _TILE, 2 * _TILE), np.uint8)
    count = 9000
    starts, angles = (
        rng.integers(_TILE // 2, 3 * _TILE // 2, (count, 2)),
        rng.uniform(0, 180, count),
    )
    lengths = rng.uniform(10, 40, count) if is_grass else 1.5 / rng.uniform(0.03, 1, count) ** 0.5
    widths = rng.uniform(1, 2, count) if is_grass else lengths * rng.uniform(0.5, 0.9, count)
    greys = np.clip(rng.normal(130, 38, count), 1, 255).tolist()
    for start, axes, angle, grey in zip(
        starts.tolist(),
        np.column_stack([lengths, widths]).round().astype(int).tolist(),
        angles,
        greys,
        strict=True,
    ):
        cv2.ellipse(tile, start, axes, angle, 0, 360, (grey,), cv2.FILLED)
    # What overhangs one edge comes in at the other.
    wrapped = np.full((_TILE, _TILE), 95, np.float32)
    for quarter in tile.reshape(2, _TILE, 2, _TILE).swapaxes(1, 2).reshape(4, _TILE, _TILE):
        np.copyto(wrapped, quarter, where=quarter > 0)
    wrapped += 10 * rng.standard_normal(wrapped.shape, np.float32)
    return np.asarray((wrapped - wrapped.mean()) / wrapped.std())


@cache
def grain(is_grass: bool) -> list[NDArray[Any]]:
    """Seamless noise from fine to coarse: grit, the same blurred, wear, and patches of shade."""
    rng = np.random.default_rng(0)
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    tiles = []
    for lowest in (0.02, 0.03):
        gains = np.exp(-((frequency / 0.3) ** 2)) / np.maximum(frequency, lowest) ** 1.2
        spectrum = np.fft.rfft2(rng.standard_normal((_TILE, _TILE))) * gains
        noise = np.fft.irfft2(spectrum)
        tiles.append((noise / noise.std()).astype(np.float32))
    tiles[-1] = 0.4 * tiles[-1] - 1.6 * np.clip(2 * (tiles[-1] - 0.8), 0, 1)
    sharp = _close_up(is_grass, rng)
    return [sharp, cv2.resize(sharp, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), *tiles]


def ground_profile(ground: str, rng: np.random.Generator) -> NDArray[Any]:
    """A cut across the road, ever more blurred down the rows. Alpha marks the dashed line."""
    y = np.abs(np.arange(_PROFILE_TEXELS) - _PROFILE_TEXELS / 2) * PROFILE_TEXEL_MM
    cut = np.zeros((_PROFILE_TEXELS, 4), np.float32)
    cut[:, :3] = rng.dirichlet(np.ones(len(_GRASSES))) @ _GRASSES
    paving = rng.uniform(125, 165) + rng.uniform(0, 14) * np.array([1, 0.3, -1])
    if ground == "road":
        edge = rng.uniform(3000, 5000)
        cut[y < edge + rng.uniform(600, 2600), :3] = paving
        cut[y < edge + 160, :3] = paving * 1.15
        cut[y < edge + 40, :3] = paving * 0.5
        tracks = 1 + 0.04 * np.cos(y[y < edge, None] / 280)
        cut[y < edge, :3] = (
            rng.uniform(85, 140) + rng.uniform(-4, 4) * np.array([1, 0, -1])
        ) * tracks
        cut[np.abs(y - edge + 350) < 60, :3] = PAINT
        cut[np.abs(y - edge / 2) < 60, 3] = 255
    elif ground == "path":
        edge = rng.uniform(1100, 1800)
        cut[y < edge + 120, :3] = (98, 88, 66)
        cut[y < edge, :3] = paving
    rows = [cv2.blur(cut[None], (2**level + (level > 0), 1)) for level in range(_BLUR_LEVELS)]
    return np.vstack(rows).round().astype(np.uint8)
