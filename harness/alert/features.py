"""What an alert sees of a frame. It has only what the robot has."""

from collections.abc import Callable

import numpy as np

from harness.boxes import Array
from harness.detectors.protocol import Detections, Tensor


def pooled(layer: Tensor) -> tuple[Array, Array, Array]:
    """Each channel's mean, maximum and standard deviation (Rahman, equations 2 to 4)."""
    cells = layer.values.reshape(-1, layer.values.shape[-1])
    steps = cells.astype(np.float32) - layer.zero_point
    weights = np.full(len(cells), 1 / len(cells), np.float32)
    mean = weights @ steps
    spread = np.sqrt(np.maximum(weights @ np.square(steps, out=steps) - mean**2, 0))
    highest = cells.max(axis=0).astype(np.float32) - layer.zero_point
    return mean * layer.scale, highest * layer.scale, spread * layer.scale


def mean_max_std(found: Detections) -> Array:
    return np.concatenate(pooled(found.features[-1]))


FEATURE_SETS: dict[str, Callable[[Detections], Array]] = {"mean_max_std": mean_max_std}
DEFAULT_FEATURES = "mean_max_std"
