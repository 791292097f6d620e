"""Installs eyechart as users do, and runs the main job outside the checkout:
`python -m benchmarks.installs [PYTHON...]`.

Each Python, by default python3.11 and python3.13, gets a fresh environment for the wheel and one
for a git URL. Exits 1 unless every run finishes, and the two give the same detections.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from tests.servers import ROOT

PYTHONS = ("python3.11", "python3.13")
JOB = ["run", "--network", "signs-0.25", "--conditions", "clean,fog:3", "--out", "out"]


def call(*words, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["EYECHART_CACHE"] = str(cwd / "cache")
    subprocess.run(list(map(str, words)), cwd=cwd, env=env, check=True, stdout=subprocess.DEVNULL)


def installed_run(folder, python, source):
    folder.mkdir()
    call(python, "-m", "venv", "venv", cwd=folder)
    call(folder / "venv/bin/pip", "install", "-q", "--no-compile", source, cwd=folder)
    call(folder / "venv/bin/eyechart", *JOB, cwd=folder)
    return harness.load(folder / "out")


def main(pythons):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    url, agree = f"git+{ROOT.as_uri()}@{commit}", True
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT, cwd=top)
        sources = {"wheel": next(top.glob("*.whl")), "git URL": url}
        for number, python in enumerate(pythons):
            results = []
            for way, source in sources.items():
                result = installed_run(top / f"{way[0]}{number}", python, source)
                row = result.overall.iloc[0]
                print(
                    f"Python {result.manifest.versions['python']}, {way}: "
                    f"sensitivity {row['sensitivity']:.3f}, alert AUROC {row['auroc']:.3f}",
                    flush=True,
                )
                results.append(result.detections)
            agree &= results[0].equals(results[1])
    sys.exit(0 if agree else "The wheel and the git URL give different detections.")


if __name__ == "__main__":
    main(sys.argv[1:] or PYTHONS)
