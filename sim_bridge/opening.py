"""Opens the simulator that a user names."""

import re
from pathlib import Path

from sim_bridge.errors import SimulatorError
from sim_bridge.protocol import Simulator

BUILTIN = "builtin"


def open_simulator(name: str | Simulator, keys: Path | None = None) -> Simulator:
    """Takes `builtin`, `eyesim`, `eyesim:PORT`, `tcp://HOST:PORT`, or an open `Simulator`."""
    if isinstance(name, Simulator):
        return name
    if not isinstance(name, str):
        raise SimulatorError(f"{name!r:.60} lacks a method of sim_bridge.protocol.Simulator.")
    if name.startswith("tcp://"):
        from sim_bridge.link.simulator import RemoteSimulator

        return RemoteSimulator(name, keys)
    if name.lower() == BUILTIN:
        from sim_bridge.builtin.simulator import BuiltinSimulator

        return BuiltinSimulator()
    found = re.fullmatch(r"eyesim(?::(\d{1,5}))?", name.lower())
    if found and int(found[1] or 0) < 2**16:
        from sim_bridge.eyesim.simulator import EyeSim

        return EyeSim(int(found[1])) if found[1] else EyeSim()
    raise SimulatorError(
        f"unknown simulator '{name}'. Choose from: builtin, eyesim, eyesim:PORT, tcp://HOST:PORT."
    )
