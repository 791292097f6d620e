"""`python -m benchmarks` runs the timed benchmarks, and `... NAME [OPTION...]` runs one."""

import subprocess
import sys

NAMES = (
    "peer",
    "scenes",
    "limit",
    "photos",
    "memory",
    "large",
    "link",
    "runtimes",
    "verdicts",
    "alert",
)
# These measure no speed, and take from minutes to an hour.
BY_NAME_ONLY = (
    "kills",
    "namespaces",
    "large_bag",
    "large_photos",
    "installs",
    "built_in",
    "mending",
    "alert_photos",
    "breaking",
    "silent",
    "replay",
    "realism",
    "real_conditions",
    "own_objects",
    "detectors",
    "reference",
    "choosing",
)


def main(words):
    if words and words[0] not in (known := NAMES + BY_NAME_ONLY):
        sys.exit(f"There is no benchmark called {words[0]}. Give one of: {', '.join(known)}.")
    missed = []
    for name, *options in [words] if words else [[name] for name in NAMES]:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
            missed.append(name)
    sys.exit(f"Failed, or missed a target: {', '.join(missed)}." if missed else 0)


main(sys.argv[1:])
