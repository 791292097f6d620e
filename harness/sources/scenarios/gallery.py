"""Shows a scenario's assets on their own: every cut-out, and each mesh from four sides."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.drawing import annotated, contact_sheet, fitting_scale
from harness.sources.scenarios.assets import Asset
from harness.sources.scenarios.simulated import builtin_simulator
from sim_bridge.scene import ASSET_SIZE, OUTDOOR, Camera, Picture, Pose, Prop, Scene, Shape, World

_SIDE, _MARGIN = 160, 14
_MOST_TILES = 1000
_GREY = 128
_SIDES = {"front": 180, "left": 90, "back": 0, "right": 270}


def _on_chequers(cutout: Picture) -> Array:
    rgba = cv2.cvtColor(cutout.pixels, cv2.COLOR_RGBA2mRGBA)
    scale = fitting_scale(rgba, _SIDE - 2 * _MARGIN, _SIDE - 2 * _MARGIN)
    size = [max(1, round(side * scale)) for side in rgba.shape[1::-1]]
    rgba = cv2.resize(rgba, size, interpolation=cv2.INTER_AREA)
    spare = [_SIDE - side for side in rgba.shape[:2]]
    rgba = np.pad(rgba, [*((one // 2, one - one // 2) for one in spare), (0, 0)])
    rows, columns = np.ogrid[:_SIDE, :_SIDE]
    behind = _GREY + 24 * ((rows // 8 + columns // 8) % 2)[..., None]
    return np.asarray(rgba[..., :3] + behind * (1 - rgba[..., 3:] / 255), np.uint8)


def _views(shape: Shape) -> Iterator[tuple[str, Array]]:
    scale = ASSET_SIZE / max(shape.sides)
    prop = Prop("", Pose(0, 0, 0), ASSET_SIZE * scale, shape=shape, is_asset=True)
    camera = Camera(_SIDE, _SIDE, 20, 0, 1000 + shape.sides[2] * scale / 2, pitch=-15)
    world = World(OUTDOOR, backdrop=Picture(np.full((_SIDE, _SIDE, 3), _GREY, np.uint8)))
    simulator = builtin_simulator()
    simulator.load(Scene(world, (prop,), camera))
    for side, heading in _SIDES.items():
        yield side, simulator.observe(Pose(-3730, 0, 0), [Pose(0, 0, heading)]).image


def _tiles(name: str, asset: Asset) -> Iterator[Array]:
    for number, look in enumerate(asset.looks, 1):
        views = _views(look) if isinstance(look, Shape) else [(str(number), _on_chequers(look))]
        for caption, picture in views:
            yield annotated(picture, [], f"{name} {caption}")


def with_gallery(sheet: Array, assets: Iterable[tuple[str, Asset]]) -> Array:
    every = (tile for name, asset in assets for tile in _tiles(name, asset))
    tiles = list(islice(every, _MOST_TILES))
    if not tiles:
        return sheet
    gallery = contact_sheet(tiles, max(8, sheet.shape[1] // _SIDE))
    width = max(sheet.shape[1], gallery.shape[1])
    parts = [np.pad(one, ((0, 0), (0, width - one.shape[1]), (0, 0))) for one in (sheet, gallery)]
    return np.vstack(parts)
