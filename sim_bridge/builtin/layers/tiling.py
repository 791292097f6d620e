"""Places in a texture that repeats."""

import numpy as np

from sim_bridge.rays import Array

INSIDE = 1.01  # OpenCV samples a texture three times as fast this far inside its last texel


def wrapped(turns: Array, length: float) -> Array:
    """In place."""
    turns -= np.floor(turns)
    turns *= length
    return turns
