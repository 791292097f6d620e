"""Commands that see a small empty disk in place of a folder."""

import subprocess

import pytest

_OWN_MOUNTS = ["unshare", "--mount", "--map-root-user"]


def with_empty_disk(folder, size="1m"):
    """Words to put before a command. Only that command sees the disk, which ends with it."""
    mount = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
    words = [*_OWN_MOUNTS, "sh", "-c", mount, str(folder)]
    try:
        subprocess.run([*words, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs `unshare`, and leave to mount a tmpfs")
    return words
