"""What a result set records about where it came from."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import cv2

from harness.core import machine
from harness.core.frames import as_text
from harness.metrics.scoring import Scoring
from harness.networks.catalog import path_origin
from harness.networks.network import Network
from harness.store.manifest import Manifest

_PACKAGES = ("eyechart", "numpy", "ai-edge-litert", "mujoco", "pandas")


def _commit() -> str | None:
    """Of the project that the run was started in."""
    try:
        described = subprocess.run(
            ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"],
            capture_output=True,
            text=True,
            check=True,
            timeout=10,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return described.stdout.strip()


def portable(path: str | Path) -> str:
    """Relative to the working folder where it lies inside, so that a result set can be shared."""
    inside = Path(path).is_relative_to(Path.cwd())
    return as_text(Path(path).relative_to(Path.cwd()).as_posix() if inside else str(path))


def stored_origin(network: Network) -> str:
    """What leads back to the network from the working folder. A path stays a path."""
    is_absolute = Path(network.origin).is_absolute()
    return path_origin(Path(portable(network.origin))) if is_absolute else as_text(network.origin)


def new_manifest(settings: Scoring) -> Manifest:
    versions = {name: version(name) for name in _PACKAGES} | {
        "opencv": cv2.__version__,
        "python": platform.python_version(),
    }
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return Manifest(
        created=created,
        settings=settings,
        machine=machine.describe(),
        versions=versions,
        commit=_commit(),
    )
