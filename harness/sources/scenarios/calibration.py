"""Reads a camera calibration as ROS or OpenCV saves it: YAML, XML or JSON."""

import math
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from harness.core.class_names import class_key
from harness.core.errors import InputError
from harness.core.files import read_json, read_text
from harness.core.yaml_file import YAML_SUFFIXES, YamlFile
from sim_bridge.scene import Camera, Lens

CALIBRATION_SUFFIXES = (*YAML_SUFFIXES, ".xml", ".json")
_MOST_BYTES = 4_000_000
# OpenCV's first line is not valid YAML, and `ros2 topic echo` ends each message with dashes.
_NOT_CONTENT = re.compile(r"^(%YAML.*|---\s*)$|!!opencv-matrix", re.MULTILINE)
_MATRIX = ("camera_matrix", "K", "mtx", "intrinsic_matrix")
_DISTORTION = ("distortion_coefficients", "D", "dist", "dist_coeffs", "dist_coeff", "distortion")
_FISHEYES, _PINHOLES = ("equidistant", "fisheye"), ("plumb_bob", "rational_polynomial", "")


def _xml_value(element: Element) -> str:
    data = element.find("data")
    return (element if data is None else data).text or ""


def _entries(path: Path) -> dict[str, Any]:
    text, suffix = read_text(path, _MOST_BYTES), path.suffix.lower()
    if suffix == ".xml":
        try:
            content = {one.tag: _xml_value(one) for one in ElementTree.fromstring(text)}
        except (ElementTree.ParseError, ValueError) as error:
            raise InputError(f"{path}: not valid XML ({error}).") from error
    elif suffix == ".json":
        content = read_json(path)
    else:
        content = YamlFile(path, _NOT_CONTENT.sub("", text)).content
    pairs = content.items() if isinstance(content, dict) else ()
    return {class_key(str(name)): value for name, value in pairs}


def _numbers(path: Path, entries: dict[str, Any], *names: str) -> list[float] | None:
    """Under the first of these names that the file has, however they are nested."""
    for name in names:
        if (value := entries.get(class_key(name))) is not None:
            text = str(value.get("data") if isinstance(value, dict) else value)
            try:
                numbers = [float(word) for word in re.findall(r"[^\s,\[\]']+", text)]
            except ValueError:
                numbers = [math.nan]
            if not all(abs(number) < 1e6 for number in numbers):
                raise InputError(f"{path}: `{name}` must hold only numbers, not {text:.60}.")
            return numbers
    return None


def _size(path: Path, entries: dict[str, Any]) -> list[float]:
    width, height = (_numbers(path, entries, f"image_{s}", s) or [] for s in ("width", "height"))
    return width + height or _numbers(path, entries, "image_size", "camera_resolution") or []


def _is_fisheye(path: Path, entries: dict[str, Any]) -> bool:
    model = str(entries.get("distortionmodel") or "").strip().strip('"').lower()
    if model not in (*_FISHEYES, *_PINHOLES):
        known = ", ".join(filter(None, (*_PINHOLES, *_FISHEYES)))
        raise InputError(f"{path}: unknown distortion model '{model:.40}'. Use one of: {known}.")
    return model in _FISHEYES or _numbers(path, entries, "fisheye_model") == [1]


def read_calibration(path: Path, resolution: tuple[int, int] | None) -> Camera:
    """`resolution` is taken as the calibrated size where the file states none."""
    entries = _entries(path)
    matrix, size = _numbers(path, entries, *_MATRIX) or [], _size(path, entries) or resolution
    if len(matrix) != 9 or min(matrix[0], matrix[4]) <= 0 or matrix[6:] != [0, 0, 1]:
        raise InputError(
            f"{path}: it needs a `camera_matrix` of fx, 0, cx, 0, fy, cy, 0, 0, 1. "
            "Give a calibration as ROS or OpenCV saves it."
        )
    if not size or len(size) != 2 or min(size) < 1:
        raise InputError(
            f"{path}: it does not say what size of picture was calibrated. "
            "Add `image_width` and `image_height` to it."
        )
    (width, height), (fx, _, cx, _, fy, cy) = map(round, size), matrix[:6]
    if not (0 < cx < width and 0 < cy < height):
        raise InputError(
            f"{path}: its principal point ({cx:g}, {cy:g}) is outside a {width}×{height} picture. "
            "Check its `image_width` and `image_height`."
        )
    distortion, fisheye = _numbers(path, entries, *_DISTORTION), _is_fisheye(path, entries)
    if distortion is None and (unread := [name for name in entries if name.startswith("dist")]):
        raise InputError(
            f"{path}: it has `{unread[0]:.40}` but no `distortion_coefficients`. Add or rename it."
        )
    distortion, count = distortion or [], 4 if fisheye else 8
    if any(distortion[count:]):
        raise InputError(
            f"{path}: only its first {count} distortion coefficients can be drawn. "
            "Calibrate again without the others."
        )
    # OpenCV puts the first pixel's centre at 0.
    centre = ((cx + 0.5) / width, (cy + 0.5) / height)
    lens = Lens(tuple(distortion[:count]), fisheye, centre, fx / fy)
    return Camera(width, height, 2 * math.degrees(math.atan(height / 2 / fy)), lens=lens)
