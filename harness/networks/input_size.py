"""The size of a model's input: its own, or one that the user chose."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.core.errors import InputError
from harness.networks.model_files import ModelFile
from harness.networks.network import Size


class InputShape(NamedTuple):
    size: Size | None  # None where nothing shows it
    channels: int
    source: str | None = None  # of a size that had to be assumed


def input_shape(file: ModelFile, stated: Sequence[int | None]) -> InputShape:
    """`stated` is the width and height that the user gave, if any."""
    shapes = file.input_shapes
    shape = shapes[0] if len(shapes) == 1 and len(shapes[0]) == 4 else (0, 0, 0, 0)
    channels, height, width = shape[1:] if shape[3] not in (1, 3) else (shape[3], *shape[1:3])
    if shape[0] > 1 or channels not in (1, 3):
        raise InputError(
            f"{file.path}: its input is {', '.join(str(list(one)) for one in shapes)}. Export it "
            "for one image, as [1, 3, height, width] or [1, height, width, 3]."
        )
    size = stated[0] or width, stated[1] or height
    if (width or size[0], height or size[1]) != size:
        raise InputError(
            f"{file.path}: the model's input is {width}×{height}. Give that size, or none."
        )
    if any(stated) or all(size):
        return InputShape((size[0] or size[1], size[1] or size[0]), channels)
    if file.exported_size:
        return InputShape(file.exported_size, channels, "embedded metadata")
    named = re.search(r"[-_](\d{3})(?:x\1)?[-_.]", file.path.name)  # as in nanodet-plus-m_416
    if named and (side := int(named[1])) and side % 32 == 0:
        return InputShape((side, side), channels, "the file's name")
    return InputShape(None, channels)
