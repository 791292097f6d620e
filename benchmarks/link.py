"""What the link adds to a 320×240 frame on loopback: `python -m benchmarks.link`.

The server answers with a frame that it rendered once, so the round trip is all overhead: both ends'
encoding and checks, and the sockets. Exits 1 if the median without keys is over the budget.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path
from time import perf_counter

import numpy as np

from sim_bridge.builtin.simulator import BuiltinSimulator
from sim_bridge.link.keys import make_keys
from sim_bridge.link.simulator import RemoteSimulator, serve_simulator
from sim_bridge.scene import SIGNS, Pose, Prop, Scene, World
from tests.servers import started

BUDGET_MS = 1.0
WARM_UP, FRAMES = 100, 2000
ROBOT = Pose(1000, 1000, 0)
SCENE = Scene(World(), tuple(Prop(k, Pose(1800, 700 + 120 * n, 180)) for n, k in enumerate(SIGNS)))


class RenderedOnce(BuiltinSimulator):
    seen = None

    def observe(self, robot, props):
        self.seen = self.seen or super().observe(robot, props)
        return self.seen


def round_trips(*keys):
    poses, times = [prop.pose for prop in SCENE.props], []
    with (
        started("benchmarks.link", "serve", *keys) as server,
        closing(RemoteSimulator(server.address, *keys)) as simulator,
    ):
        simulator.load(SCENE)
        for _ in range(WARM_UP + FRAMES):
            start = perf_counter()
            simulator.observe(ROBOT, poses)
            times.append(1000 * (perf_counter() - start))
    return np.percentile(times[WARM_UP:], (50, 90, 99))


def main():
    with tempfile.TemporaryDirectory() as folder:
        make_keys(Path(folder))
        results = {"plain": round_trips(), "with keys": round_trips(Path(folder))}
    print(f"ms a frame, with depth and {len(SIGNS)} truth boxes, over {FRAMES} frames")
    for name, (p50, p90, p99) in results.items():
        print(f"{name:<10} p50 {p50:.3f}  p90 {p90:.3f}  p99 {p99:.3f}")
    sys.exit(int(results["plain"][0] > BUDGET_MS))


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve_simulator(RenderedOnce(), "tcp://127.0.0.1:0", *map(Path, sys.argv[2:]))
    else:
        main()
