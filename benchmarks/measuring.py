"""Times whole processes, and prints figures beside their targets. It needs Linux's /proc."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import psutil
import yaml

from harness.sources.catalog import source_path

_WATCH_SECONDS = 0.25


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the sum of each process's own peak, which no moment's total can exceed
    largest_megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.1f} s of CPU, {self.megabytes:,.0f} MB"


def _watch(pid, ended, peaks):
    while not ended.wait(_WATCH_SECONDS):
        with suppress(psutil.Error, OSError):
            for one in [pid, *(child.pid for child in psutil.Process(pid).children(True))]:
                for peak in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{one}/status").read_text()):
                    peaks[one] = int(peak) * 1024


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measured(*words, statuses=(0,)):
    # An installed program starts from compiled modules.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    peaks, ended, cpu, start = {}, threading.Event(), _children_cpu(), perf_counter()
    with subprocess.Popen(
        list(map(str, words)), env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        threading.Thread(target=_watch, args=(process.pid, ended, peaks), daemon=True).start()
        said = process.communicate()[0]
    seconds = perf_counter() - start
    ended.set()
    if process.returncode not in statuses or "Traceback" in said:
        sys.exit(f"{' '.join(process.args)} exited with {process.returncode}:\n{said}")
    sizes = [peak / 1e6 for peak in peaks.values()]
    return Cost(seconds, _children_cpu() - cpu, sum(sizes), max(sizes, default=0))


def eyechart(*words, statuses=(0,)):
    return measured(sys.executable, "-m", "harness", *words, statuses=statuses)


def median(costs):
    ordered = sorted(costs)
    return ordered[len(ordered) // 2]


@contextmanager
def workplace():
    """An empty folder, with a cache of its own."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EYECHART_CACHE"] = f"{folder}/cache"
        yield Path(folder)


def resized_suite(name, path, **sizes):
    """A built-in suite, with other numbers of `episodes` or `frames`."""
    suite = yaml.safe_load(source_path(name).read_text())
    path.write_text(yaml.safe_dump(suite | {key: size for key, size in sizes.items() if size}))
    return path


class Targets:
    def __init__(self):
        self._missed = False

    def show(self, what, figure):
        print(f"{what:<44} {figure}", flush=True)

    def _judge(self, what, figure, target, met):
        self._missed |= not met
        self.show(what, f"{figure}   (target: {target}{'' if met else '; MISSED'})")

    def at_least(self, what, value, target, form):
        self._judge(what, form.format(value), f"{form.format(target)} or more", value >= target)

    def under(self, what, value, target, form):
        self._judge(what, form.format(value), f"under {form.format(target)}", value < target)

    def exit(self):
        sys.exit(int(self._missed))
