"""Checks a depth map that comes from a file or a message."""

import numpy as np
from numpy.typing import NDArray


def is_depth(depth: NDArray[np.float32]) -> bool:
    """Floats from outside may be negative, endless or not numbers."""
    return bool(depth.min() >= 0 and depth.max() <= 1e9)
