"""Describes the computer that the code runs on, and whether it is hot or short of power."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache, reduce
from operator import or_
from pathlib import Path
from typing import Any

_SYS = Path("/sys")
_THERMAL = "class/thermal/thermal_zone0/temp"
# The folder is `soc` up to the Pi 4, and `soc@107c000000` on the Pi 5.
_THROTTLED = "devices/platform/*/*firmware/get_throttled"
# A Pi's firmware sets a low bit while a fault lasts, and the bit 16 higher once it has happened.
_FAULTS = {
    0x1: "undervoltage",
    0x2: "a capped clock",
    0x4: "throttling",
    0x8: "its soft temperature limit",
}
_NOW, _SINCE_BOOT = 0xF, 16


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


def _throttling_flags() -> str:
    """In hexadecimal. Some of the Pi's kernels have no file for them."""
    for path in _SYS.glob(_THROTTLED):
        return _system_file(path)
    if shutil.which("vcgencmd"):
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True)
        return answer.stdout.strip().partition("throttled=")[2]
    return ""


def health() -> dict[str, Any]:
    """Temperature and a Raspberry Pi's throttling flags, where the system reports them."""
    millidegrees, flags = _system_file(_SYS / _THERMAL), _throttling_flags()
    return {
        "temperature_c": int(millidegrees) / 1000 if millidegrees else None,
        "throttled": hex(int(flags, 16)) if flags else None,
    }


def _bits(flags: str | None) -> int:
    """Flags come from robots and from result sets, which anyone may have written."""
    return int(str(flags), 16) if re.fullmatch(r"0x[\da-fA-F]{1,8}", str(flags)) else 0


def flags_over(readings: Sequence[str | None]) -> str | None:
    """One set of flags for a whole run, whose low bits are the faults that happened during it."""
    values = [_bits(reading) for reading in readings if reading]
    if not values:
        return None
    every = reduce(or_, values)
    between_readings = (every & ~values[0]) >> _SINCE_BOOT
    return hex(every | between_readings & _NOW)


def was_throttled(flags: str | None) -> bool:
    """Whether the machine was slowed while it was timed, and not merely at some time since boot."""
    return bool(_bits(flags) & _NOW)


def faults_in(flags: str | None) -> str:
    """Those that last, or else those since boot. Empty for a healthy machine."""
    bits = _bits(flags) & _NOW or _bits(flags) >> _SINCE_BOOT
    return " and ".join(name for bit, name in _FAULTS.items() if bits & bit)


def throttling_in_words(flags: str | None) -> str | None:
    """None for a healthy machine, or one that has no flags."""
    if not (faults := faults_in(flags)):
        return None
    remedy = "Use a stronger power supply" if _FAULTS[0x1] in faults else "Cool it better"
    if was_throttled(flags):
        return (
            f"The Pi was slowed by {faults} while it was timed ({flags}), so its latency gets no "
            f"verdict. {remedy}, and run again."
        )
    return (
        f"The Pi has been slowed by {faults} since it booted ({flags}), though this was not seen "
        f"while it was timed. {remedy}."
    )
