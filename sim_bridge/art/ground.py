"""The outdoor ground: its colours across the road, and the grain that lies over them."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

PROFILE_TEXEL_MM = 20.0
GRAIN_TEXELS_MM = (2.0, 22.0, 240.0)
DASH_PERIOD, DASH_SHARE = 9000.0, 0.4
PAINT = (215, 215, 208)
_PROFILE_TEXELS, _BLUR_LEVELS = 2048, 11
_TILE = 512
_GRASSES = np.array([(78, 104, 52), (96, 112, 58), (62, 88, 48), (122, 120, 76)])


@cache
def grain() -> list[NDArray[Any]]:
    """Seamless noise of unit spread, from fine to coarse: grit, wear, and patches of shade."""
    rng = np.random.default_rng(0)
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    tiles = []
    for lowest in (0.06, 0.02, 0.03):
        gains = np.exp(-((frequency / 0.3) ** 2)) / np.maximum(frequency, lowest) ** 1.2
        spectrum = np.fft.rfft2(rng.standard_normal((_TILE, _TILE))) * gains
        noise = np.fft.irfft2(spectrum)
        tiles.append((noise / noise.std()).astype(np.float32))
    tiles[-1] = 0.4 * tiles[-1] - 1.6 * np.clip(2 * (tiles[-1] - 0.8), 0, 1)
    return tiles


def ground_profile(ground: str, rng: np.random.Generator) -> NDArray[Any]:
    """A cut across the road, ever more blurred down the rows. Alpha marks the dashed line."""
    y = np.abs(np.arange(_PROFILE_TEXELS) - _PROFILE_TEXELS / 2) * PROFILE_TEXEL_MM
    cut = np.zeros((_PROFILE_TEXELS, 4), np.float32)
    cut[:, :3] = rng.dirichlet(np.ones(len(_GRASSES))) @ _GRASSES
    paving = rng.uniform(125, 165) + rng.uniform(0, 14) * np.array([1, 0.3, -1])
    if ground == "road":
        edge = rng.uniform(4800, 6000)
        cut[y < edge + rng.uniform(600, 2600), :3] = paving
        cut[y < edge + 160, :3] = paving * 1.15
        cut[y < edge + 40, :3] = paving * 0.5
        tracks = 1 + 0.04 * np.cos(y[y < edge, None] / 280)
        cut[y < edge, :3] = (
            rng.uniform(85, 140) + rng.uniform(-4, 4) * np.array([1, 0, -1])
        ) * tracks
        cut[np.abs(y - edge + 350) < 60, :3] = PAINT
        cut[np.abs(y - edge / 3) < 60, 3] = 255
    elif ground == "path":
        edge = rng.uniform(1100, 1800)
        cut[y < edge + 120, :3] = (98, 88, 66)
        cut[y < edge, :3] = paving
    rows = [cv2.blur(cut[None], (2**level + (level > 0), 1)) for level in range(_BLUR_LEVELS)]
    return np.vstack(rows).round().astype(np.uint8)
