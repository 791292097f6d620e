"""Servers for tests, each in a process of its own and on a port that the system picks."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
ANY_PORT = ("--listen", "tcp://127.0.0.1:0")


@contextmanager
def started(module, *words, python=sys.executable, cwd=ROOT, env=None):
    """Yields the process, with the last word of its first line as `address`."""
    command = [python, "-m", module, *map(str, words)]
    env = os.environ | {"LP_NUM_THREADS": "0"} | (env or {})
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.address = process.stdout.readline().split()[-1]
            yield process
        finally:
            process.kill()


def stand_in(scene, *options):
    return started("tests.sim_bridge.eyesim.stand_in", scene, *options)


def sim_server(*options):
    return started("harness", "serve", "sim", *ANY_PORT, *options)


def robot_server(*options, **how):
    return started("harness.robot", *ANY_PORT, *options, **how)
