"""Kills a small job at random moments, and resumes it: `python -m benchmarks.kills [KILLS]`.

Exits 1 if a killed result set passes for a finished one, if a process outlives its run, or if a
resumed result differs from an unbroken run's in anything but its date and its timings.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import pandas as pd

import harness
from harness.analysis.result_set import ResultSet
from harness.cli import running
from harness.cli.app import main as eyechart
from tests.servers import ROOT

KILLS = 50
SUITE = "scenarios: [approach]\nepisodes: 3\nframes: 4\n"
JOB = "run short.yaml -n signs-0.25 --conditions clean,weather:5,lighting:5 --workers 2 --out out"
# Phases differ a hundredfold in length, so a kill picks a phase first, and then a moment in it.
PHASES = ("starting", "accuracy", "scoring", "latency", "writing")
WAYS = {
    "kill -9 of every process": (os.killpg, signal.SIGKILL),
    "kill -9 of the main one": (os.kill, signal.SIGKILL),
    "Ctrl-C": (os.killpg, signal.SIGINT),
}


def announcing_run():
    """The real command, which also prints the name of each phase as it begins."""
    write = ResultSet.write

    def say(phase):
        os.write(1, f"{phase}\n".encode())

    @contextmanager
    def announced():
        def report(stage, done, total):
            if stage == "Frames" and done in (0, total):
                say("scoring" if done else "accuracy")
            if (stage, done) == ("Latency", 0):
                say("latency")

        yield report

    def announced_write(*arguments):
        say("writing")
        write(*arguments)
        say("done")

    running.shown_progress, ResultSet.write = announced, announced_write
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    say("starting")
    eyechart()


def start(folder, cached):
    folder.mkdir(exist_ok=True)
    (folder / "short.yaml").write_text(SUITE)
    words = JOB.split() + ["--no-cache"] * (not cached)
    return subprocess.Popen(
        [sys.executable, "-m", "benchmarks.kills", *words],
        cwd=folder,
        env=os.environ | {"EYECHART_CACHE": str(folder / "cache"), "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def unbroken(folder):
    """Returns how long each phase took."""
    with start(folder, cached=True) as process:
        began = {line.strip(): time.monotonic() for line in process.stdout}
    assert process.returncode == 0, began
    return {a: began[b] - began[a] for a, b in pairwise((*PHASES, "done"))}


def contents(out):
    result = harness.load(out)
    summary = pd.read_csv(out / "summary.csv", dtype=str)
    manifest = result.manifest.model_dump(mode="json", exclude={"created", "timing"})
    files = {
        path.relative_to(out): path.read_bytes()
        for path in out.rglob("*")
        if path.is_file() and ".unfinished" not in path.parts
    }
    assert len(result.latency)
    return files | {
        Path("latency.parquet"): b"",
        Path("summary.csv"): summary.filter(regex="^(?!latency|fps)").to_csv(),
        Path("manifest.json"): manifest,
    }


def kill_and_resume(folder, cached, phase, delay, way):
    """Returns the state that the kill left."""
    with start(folder, cached) as process:
        try:
            assert f"{phase}\n" in process.stdout
            time.sleep(delay)
            send, number = WAYS[way]
            send(process.pid, number)
            # Every process of the run holds this pipe, so it ends only when they all have.
            process.communicate(timeout=30)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    with suppress(harness.InputError):
        harness.load(folder / "out")
        return "finished"
    state = "unfinished" if (folder / "out" / "manifest.json").exists() else "not begun"
    with start(folder, cached) as process:
        said = process.stdout.read()
    assert process.returncode == 0, said
    return state


def main(kills):
    rng, states, faults = random.Random(0), Counter(), 0
    with tempfile.TemporaryDirectory() as top:
        seconds = unbroken(Path(top, "unbroken"))
        expected = contents(Path(top, "unbroken", "out"))
        for number in range(kills):
            folder, phase = Path(top, str(number)), PHASES[number % len(PHASES)]
            cached, way = rng.random() < 0.5, rng.choice(list(WAYS))
            delay = rng.uniform(0, seconds[phase])
            state = kill_and_resume(folder, cached, phase, delay, way)
            got = contents(folder / "out")
            differing = [
                str(name) for name in got | expected if got.get(name) != expected.get(name)
            ]
            states[state] += 1
            faults += bool(differing)
            verdict = f"DIFFERS in {', '.join(differing)}" if differing else "same"
            print(f"{way}, {delay:.3f} s into {phase}: {state}, then {verdict}", flush=True)
    print(f"{kills} kills left {dict(states)}. {faults} results differ.")
    sys.exit(int(faults > 0))


if __name__ == "__main__":
    if sys.argv[1:2] == ["run"]:
        announcing_run()
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else KILLS)
