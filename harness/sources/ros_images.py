"""Turns ROS's Image and CompressedImage messages into RGB arrays, as ROS's own viewers do."""

from typing import Any, NamedTuple

import cv2

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.images import decode_image


class _Encoding(NamedTuple):
    channels: int
    to_rgb: int | None
    sample_bytes: int = 1
    rows_per_line: float = 1  # planar formats keep their colour in further rows


_LAYOUTS = {
    "rgb": _Encoding(3, None),
    "bgr": _Encoding(3, cv2.COLOR_BGR2RGB),
    "rgba": _Encoding(4, cv2.COLOR_RGBA2RGB),
    "bgra": _Encoding(4, cv2.COLOR_BGRA2RGB),
    "mono": _Encoding(1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": _Encoding(1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": _Encoding(1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": _Encoding(1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": _Encoding(1, cv2.COLOR_BayerGRBG2RGB),
}
_ENCODINGS = {
    **{f"{name}8": layout for name, layout in _LAYOUTS.items()},
    **{f"{name}16": layout._replace(sample_bytes=2) for name, layout in _LAYOUTS.items()},
    # cv_bridge gives these names to OpenCV's own arrays.
    "8uc1": _LAYOUTS["mono"],
    "8uc3": _LAYOUTS["bgr"],
    "8uc4": _LAYOUTS["bgra"],
    **dict.fromkeys(("yuv422", "uyvy"), _Encoding(2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Encoding(2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": _Encoding(1, cv2.COLOR_YUV2RGB_NV12, rows_per_line=1.5),
    "nv21": _Encoding(1, cv2.COLOR_YUV2RGB_NV21, rows_per_line=1.5),
}
_DEPTH = ("16uc1", "32fc1", "64fc1", "compresseddepth")
_VIDEO_CODECS = ("h264", "h265", "hevc", "vp9", "av1")


def _is_raw(image: Any) -> bool:
    return hasattr(image, "encoding")


def _format(image: Any) -> str:
    return str(image.encoding if _is_raw(image) else image.format).lower()


def fingerprint(image: Any) -> str:
    layout = (image.width, image.height, image.step, image.is_bigendian) if _is_raw(image) else ()
    return digest(_format(image), layout, image.data)


def why_unusable(image: Any) -> str | None:
    """Follows "since they"."""
    format = _format(image)
    if any(name in format for name in _DEPTH):
        return "hold depth"
    if not len(image.data):
        return "are empty"
    if format not in _ENCODINGS if _is_raw(image) else any(one in format for one in _VIDEO_CODECS):
        return f"are encoded as '{format:.40}', which eyechart does not read"
    return None


def _raw(image: Any) -> Array:
    encoding = _ENCODINGS[_format(image)]
    rows, size = int(image.height * encoding.rows_per_line), encoding.sample_bytes
    # Rows may be padded. Some drivers misstate `step`, so the data's own length decides.
    samples = image.data.reshape(rows, -1)[:, : image.width * encoding.channels * size]
    high_bytes = samples[:, 0 if image.is_bigendian else size - 1 :: size]
    pixels: Array = high_bytes.reshape(rows, image.width, encoding.channels).copy()
    return pixels if encoding.to_rgb is None else cv2.cvtColor(pixels, encoding.to_rgb)


def _compressed(image: Any, name: str) -> Array:
    """image_transport writes its format as `rgb8; jpeg compressed bgr8`: before, then after."""
    pixels = decode_image(image.data.tobytes(), name, upright=False)
    original, semicolon, packed = _format(image).partition(";")
    if not semicolon or "bgr" in packed or original not in _ENCODINGS:
        return pixels
    if original.startswith("bayer"):
        return cv2.cvtColor(pixels[..., 0], _ENCODINGS[original].to_rgb or 0)
    # The encoder took RGB for BGR, so the file has red and blue exchanged.
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if "compressed" in packed else pixels


def decoded(image: Any, name: str) -> Array:
    try:
        return _raw(image) if _is_raw(image) else _compressed(image, name)
    except (ValueError, cv2.error) as error:
        raise InputError(
            f"{name}: its {len(image.data):,} bytes do not fit its size and its encoding, "
            f"{_format(image):.40}. Check the camera's driver, or name another topic."
        ) from error
