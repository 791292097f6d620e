"""A Dask run whose scheduler and worker are in another network namespace, against a local run.

It makes both namespaces itself, joined only to each other. It needs Linux, iproute2 and openssl.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd

import harness
from benchmarks.measuring import workplace

HERE, THERE = "192.0.2.1", "192.0.2.2"
JOB = {"networks": "signs-0.25", "conditions": "clean,fog:3", "latency": False, "cache": False}


def run(line):
    subprocess.run(line.split(), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def compare_runs(folder, stack):
    def start(line):
        process = stack.enter_context(subprocess.Popen(line.split(), stderr=subprocess.DEVNULL))
        stack.callback(process.terminate)
        return process

    far = start("unshare --net sleep 3600").pid
    while os.readlink(f"/proc/{far}/ns/net") == os.readlink("/proc/self/ns/net"):
        time.sleep(0.01)
    there = f"nsenter --net --target {far} "
    run(f"ip link add near type veth peer name far netns {far}")
    for where, link, address in (("", "near", HERE), (there, "far", THERE)):
        for words in (
            f"address add {address}/24 dev {link}",
            f"link set {link} up",
            "link set lo up",
        ):
            run(f"{where}ip {words}")
    os.chdir(folder)
    run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=eyechart -keyout key -out cert")
    tls = f"--tls-ca-file cert --tls-cert cert --tls-key key --no-dashboard --host {THERE}"
    start(f"{there}{sys.executable} -m dask scheduler {tls}")
    start(f"{there}{sys.executable} -m dask worker tls://{THERE}:8786 --no-nanny {tls}")
    for name, file in (("CA_FILE", "cert"), ("CLIENT__CERT", "cert"), ("CLIENT__KEY", "key")):
        os.environ[f"DASK_DISTRIBUTED__COMM__TLS__{name}"] = file
    local = harness.run("zone", **JOB)
    remote = harness.run("zone", scheduler=f"tls://{THERE}:8786", **JOB)
    for table in ("frames", "truth", "detections"):
        tables = (getattr(result, table) for result in (local, remote))
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    print(f"The same {len(local.frames)} frames and {len(local.detections)} detections.")


if __name__ == "__main__":
    if sys.argv[1:] != ["inside"]:
        command = [sys.executable, "-m", "benchmarks.namespaces", "inside"]
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", *command])
    with workplace() as folder, ExitStack() as stack:
        compare_runs(folder, stack)
