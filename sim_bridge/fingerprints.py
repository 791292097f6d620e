"""Fingerprints of geometry, which survive a trip through JSON or a text file."""

import hashlib
from typing import Any


def fingerprint(*parts: Any) -> str:
    """Of text, None, pictures, and numbers in any regular nesting. 200 and 200.0 are the same."""
    import numpy as np  # here, since `--help` imports the scene's names

    state = hashlib.sha256()
    for part in parts:
        if part is None or isinstance(part, str):
            state.update(repr(part).encode())
            continue
        array = np.asarray(part)
        exact = array if array.dtype == np.uint8 else array.astype("<f8").round(3) + 0.0
        state.update(repr(array.shape).encode() + exact.tobytes())
    return state.hexdigest()[:24]
