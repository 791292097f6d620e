"""The feature sets of the paper's Table II, and a baseline that knows only the picture's
quality.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import cv2
import numpy as np

from harness.alert.features import AlertInputs, backbone, pooled
from harness.core.boxes import Array

PAPERS_BEST, OURS, IMAGE_STATISTICS = "mean_max_std", "ours", "image_statistics"
_PROPOSED_ABOVE = 0.5
_POOLINGS = ("mean", "max", "std")


def _proposals(inputs: AlertInputs) -> Array:
    return np.asarray(inputs.found.confidences[inputs.found.confidences > _PROPOSED_ABOVE])


def n_proposals(inputs: AlertInputs) -> Array:
    return np.array([len(_proposals(inputs))], np.float32)


def mean_conf_score(inputs: AlertInputs) -> Array:
    """0 where nothing is proposed."""
    return np.array([_proposals(inputs).sum() / max(1, len(_proposals(inputs)))], np.float32)


def layer(inputs: AlertInputs) -> Array:
    return np.concatenate([pooled(one)[0] for one in backbone(inputs)])


def _last_layer(poolings: list[str], inputs: AlertInputs) -> Array:
    parts = dict(zip(_POOLINGS, pooled(backbone(inputs)[-1]), strict=True))
    return np.concatenate([parts[name] for name in poolings])


OF_DETECTOR: dict[str, Callable[[AlertInputs], Array]] = {
    "n_proposals": n_proposals,
    "mean_conf_score": mean_conf_score,
    "layer": layer,
} | {
    name: partial(_last_layer, name.split("_"))
    for name in ("mean", "max", "mean_std", "mean_max", PAPERS_BEST)
}
EXTERNAL = ("classifier", "places365")
IN_ORDER = (*[*OF_DETECTOR][:2], *EXTERNAL, *[*OF_DETECTOR][2:], IMAGE_STATISTICS, OURS)


def image_statistics(image: Array) -> Array:
    """Brightness, contrast and sharpness."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    sharpness = cv2.Laplacian(grey, cv2.CV_32F).var()
    return np.array([grey.mean(), grey.std(), np.log1p(sharpness)], np.float32)


def external(depth: int, weights: str | None, image: Array) -> Array:
    resnet = import_module("harness.torch_models.resnet")
    return np.asarray(resnet.external_features(depth, weights, image))
