"""Content fingerprints."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(*parts: Any) -> str:
    """Of bytes and contiguous arrays, and of anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        is_buffer = isinstance(part, bytes) or hasattr(part, "__array_interface__")
        content = memoryview(part if is_buffer else json.dumps(part, sort_keys=True).encode())
        state.update(content.nbytes.to_bytes(8, "big"))
        state.update(content)
    return state.hexdigest()[:24]


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return digest(hashlib.file_digest(file, "sha256").digest())
