"""The user's own classes: what each looks like, read from meshes or pictures."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.files import read_bytes
from harness.core.images import decode_as
from harness.sources.cutouts import cut_outs
from harness.sources.datasets.photo_clips import photo_source
from harness.sources.datasets.recognise import read_data_set
from harness.sources.scenarios.mesh_files import read_mesh, standing
from harness.sources.scenarios.schema import AssetScript
from harness.sources.scenarios.values import Span, named_path
from sim_bridge.art.examples import example_cutouts, example_sign
from sim_bridge.pictures import MOST_PICTURE_BYTES
from sim_bridge.scene import Picture, Pose, Prop, Shape

MOST_PICTURES = 500
_ALPHA_SUFFIXES = (".png", ".webp")
_LONGEST_SIDE = 1024
_FAINT = 48  # alpha, out of 255


@dataclass(frozen=True)
class Asset:
    looks: tuple[Shape | Picture, ...]
    size: Span
    by_height: bool  # otherwise `size` is the longest side
    files: tuple[Path, ...] = ()

    def prop(self, kind: str, size: Span | None, rng: np.random.Generator) -> Prop:
        """One of its looks, at the origin."""
        number, length = int(rng.integers(len(self.looks))), (size or self.size).draw(rng)
        look, prop = self.looks[number], Prop(kind, Pose(0, 0, 0), length, is_asset=True)
        if isinstance(look, Shape):
            return replace(prop, shape=look, style=number)
        height = (
            length if self.by_height else length * len(look.pixels) / max(look.pixels.shape[:2])
        )
        return replace(prop, size=height, cutout=look, style=number)


def _with_alpha(path: Path) -> Array | None:
    """RGBA. None for a picture in which nothing is transparent."""
    pixels = decode_as(read_bytes(path, MOST_PICTURE_BYTES), path, cv2.IMREAD_UNCHANGED)
    if pixels.ndim < 3 or pixels.shape[2] != 4:
        return None
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA)


def _cropped(rgba: Array, name: object) -> Picture:
    left, top, width, height = cv2.boundingRect((rgba[..., 3] >= _FAINT).view(np.uint8))
    if not width:
        raise InputError(f"{name}: the whole picture is transparent. Take it out.")
    rgba = rgba[top : top + height, left : left + width].copy()
    if (scale := _LONGEST_SIDE / max(width, height)) < 1:
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        weighted = cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)
        small = cv2.resize(weighted, size, interpolation=cv2.INTER_AREA)
        rgba = cv2.cvtColor(small, cv2.COLOR_mRGBA2RGBA)
    return Picture(rgba)


def _ready_made(paths: list[Path]) -> list[Picture]:
    if len(paths) > MOST_PICTURES:
        raise InputError(f"{paths[0].parent}: more than the limit of {MOST_PICTURES} cut-outs.")
    pictures = []
    for path in paths:
        if (rgba := _with_alpha(path)) is None:
            raise InputError(
                f"{path}: it has no alpha channel, so nothing says where the object ends. Give "
                "PNGs with a transparent background, or photos with labels."
            )
        pictures.append(_cropped(rgba, path))
    return pictures


def _pictures(path: Path, label: str) -> tuple[list[Picture], tuple[Path, ...]]:
    """Cut from a data set's labelled photos, or ready made where there are no labels."""
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder.")
    if path.suffix.lower() in _ALPHA_SUFFIXES and path.is_file():
        return _ready_made([path]), (path,)
    data = read_data_set(path, None)
    files = photo_source(path, data, None, "--images").files
    if data.labelled:
        return [_cropped(one.picture, one.photo) for one in cut_outs(path, label)], files
    return _ready_made([Path(str(one)) for one in data.image_paths]), files


def read_asset(name: str, script: AssetScript, folder: Path) -> Asset:
    size, by_height = script.height or script.size, script.height is not None
    assert size is not None
    if script.mesh:
        mesh = read_mesh(named_path(folder, script.mesh), script.up, script.turn, by_height)
        return Asset((Shape(mesh.meshes),), size, by_height, mesh.files)
    if script.photos:
        pictures, files = _pictures(named_path(folder, script.photos), script.label or name)
        return Asset(tuple(pictures), size, by_height, files)
    if script.drawn == "stop_sign":
        return Asset((Shape(standing(example_sign(), by_height)),), size, by_height)
    drawings = example_cutouts(str(script.drawn))
    return Asset(tuple(_cropped(one, name) for one in drawings), size, by_height)
