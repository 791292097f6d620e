"""Describes the computer that the code runs on."""

import os
import platform
import re
from functools import cache
from pathlib import Path
from typing import Any

_THERMAL = Path("/sys/class/thermal/thermal_zone0/temp")
_THROTTLED = Path("/sys/devices/platform/soc/soc:firmware/get_throttled")


def _system_file(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


@cache
def processor() -> str:
    """A Pi gives its board as `Model`, and that says more than its core does."""
    cpuinfo = _system_file(Path("/proc/cpuinfo"))
    fields = dict(re.findall(r"^([^\t:]+)\s*: (.+)$", cpuinfo, re.MULTILINE))
    name = fields.get("Model") or fields.get("model name") or platform.processor()
    if "cpu family" in fields:
        # Virtual machines give one name to several generations of processor.
        return f"{name} (family {fields['cpu family']}, model {fields['model']})"
    return name or platform.machine()


def describe() -> dict[str, Any]:
    return {
        "processor": processor(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
    }


def health() -> dict[str, Any]:
    """Temperature and a Raspberry Pi's throttling flags, where the system reports them."""
    millidegrees, flags = _system_file(_THERMAL), _system_file(_THROTTLED)
    return {
        "temperature_c": int(millidegrees) / 1000 if millidegrees else None,
        "throttled": hex(int(flags, 16)) if flags else None,
    }
