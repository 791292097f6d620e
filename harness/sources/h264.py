"""The frame rate in a raw H.264 stream's header, which OpenCV does not read.

The fields are those of the sequence parameter set in ITU-T H.264, 7.3.2.1.1 and E.1.1.
"""

import re

_PARAMETER_SET = re.compile(rb"\0\0\x01[\x27\x47\x67](.*?)(?:\0\0[\0\x01]|\Z)", re.DOTALL)
_HIGH_PROFILES = (100, 110, 122, 244, 44, 83, 86, 118, 128, 138, 139, 134, 135)


class _Bits:
    """Raises ValueError at the end of the content."""

    def __init__(self, content: bytes) -> None:
        self._bits, self._next = "".join(f"{byte:08b}" for byte in content), 0

    def read(self, count: int = 1) -> int:
        self._next += count
        return int(self._bits[self._next - count : self._next], 2)

    def golomb(self, repeats: int = 1) -> int:
        """The last of `repeats` Exp-Golomb numbers."""
        value = 0
        for _ in range(repeats):
            zeros = self._bits.index("1", self._next) - self._next
            value = self.read(2 * zeros + 1) - 1
        return value


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:
            return


def _skip_picture_format(bits: _Bits) -> None:
    profile = bits.read(24) >> 16
    bits.golomb()  # the set's id
    if profile in _HIGH_PROFILES:
        has_full_chroma = bits.golomb() == 3
        if has_full_chroma:
            bits.read()
        bits.golomb(2)  # bit depths
        if bits.read(2) & 1:
            for number in range(12 if has_full_chroma else 8):
                if bits.read():
                    _skip_scaling_list(bits, 16 if number < 6 else 64)
    order_type = bits.golomb(2)
    if order_type == 0:
        bits.golomb()
    elif order_type == 1:
        bits.read()
        bits.golomb(bits.golomb(3))  # a cycle's length, then its offsets
    bits.golomb()  # reference frames
    bits.read()
    bits.golomb(2)  # width and height
    if not bits.read():  # interlaced
        bits.read()
    if bits.read(2) & 1:  # cropped
        bits.golomb(4)


def _skip_display_hints(bits: _Bits) -> None:
    if bits.read() and bits.read(8) == 255:  # aspect ratio
        bits.read(32)
    if bits.read():  # overscan
        bits.read()
    if bits.read() and bits.read(5) & 1:  # colour space
        bits.read(24)
    if bits.read():  # chroma position
        bits.golomb(2)


def stated_frame_rate(start: bytes) -> float | None:
    """From the first bytes of a stream. Many encoders leave it out."""
    found = _PARAMETER_SET.search(start)
    bits = _Bits(found[1].replace(b"\0\0\x03", b"\0\0") if found else b"")
    try:
        _skip_picture_format(bits)
        if not bits.read():
            return None
        _skip_display_hints(bits)
        if not bits.read():
            return None
        tick, ticks_per_second = bits.read(32), bits.read(32)
        return ticks_per_second / (2 * tick) or None  # a frame lasts two ticks
    except (ValueError, ZeroDivisionError):
        return None
