"""Offscreen OpenGL."""

import os
import sys
from typing import Any

from sim_bridge.errors import SimulatorError

_INSTALL = "sudo apt-get install -y libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0"


def open_context() -> tuple[Any, Any]:
    """Returns the `mujoco` module and a current offscreen GL context."""
    if sys.platform == "linux":
        # MuJoCo reads this once, on import; its own default needs a display.
        os.environ.setdefault("MUJOCO_GL", "egl")
    try:
        import mujoco

        context = mujoco.GLContext(16, 16)
        context.make_current()
    except Exception as error:  # each GL loader fails with an exception type of its own
        raise SimulatorError(
            f"The built-in simulator found no offscreen OpenGL "
            f"(MUJOCO_GL={os.environ.get('MUJOCO_GL', '')}: {error}).\n"
            f"On Debian, Ubuntu or Raspberry Pi OS, install it with:\n  {_INSTALL}"
        ) from error
    return mujoco, context
