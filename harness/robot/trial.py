"""Tries a network in a process of its own, since a damaged model can crash the runtime."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.errors import InputError
from harness.inference.model import ModelDetector
from harness.robot.cards import card_from

_SECONDS = 100


def try_network(card: Any, model: bytes) -> None:
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        input=json.dumps(card).encode() + b"\n" + model,
        capture_output=True,
        timeout=_SECONDS,
    )
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_words if done.returncode == 1 else "it crashed"
        raise InputError(f"the robot's runtime cannot run this network: {cause}")


if __name__ == "__main__":
    sent = card_from(json.loads(sys.stdin.buffer.readline()), Path("the card"))
    ModelDetector(sent, sys.stdin.buffer.read()).detect(np.zeros((240, 320, 3), np.uint8))
