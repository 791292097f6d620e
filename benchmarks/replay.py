"""The thesis's argument, at its latencies: `python -m benchmarks.replay [RESULT]`.

Runs `drive`, unless given a result set of it. Exits 1 unless a replay with no latency equals the
per-frame figures.
"""

import sys
import tempfile

import harness

THESIS_MS = {
    f"{task}-{w}": ms for task in ("signs", "eyebots") for w, ms in (("1.0", 691), ("0.25", 227))
}
PER_FRAME = ["sensitivity", "false_per_frame"]


def main(folder=None):
    with tempfile.TemporaryDirectory() as out:
        how = {"networks": list(THESIS_MS), "use_alerts": False, "latency": False, "out": out}
        result = harness.load(folder) if folder else harness.run("drive", **how)
    print(result.overall[PER_FRAME].round(3))
    instant = dict.fromkeys(THESIS_MS, 0)
    table = harness.replay(result, latency_ms=instant).table
    gap = (table[PER_FRAME] - result.overall[PER_FRAME]).abs().to_numpy().max()
    print(f"With no latency, the widest gap to those is {gap:g}, and in time are:")
    print(table["in_time"].round(3).to_dict())
    for speed, confirm in ((0.25, 2), (0.5, 2), (0.5, 1), (0.75, 2)):
        played = harness.replay(result, latency_ms=THESIS_MS, speed=speed, confirm=confirm)
        print(played.setting)
        print(played.table[["in_time", "distance_m", "false_alarms_per_minute"]].round(3))
        for task in ("signs", "eyebots"):
            lead = played.lead(f"{task}-0.25", f"{task}-1.0", "in_time")
            print(
                "{}-0.25 leads by {:+.3f} ({:+.3f} to {:+.3f})".format(
                    task, lead.value, *lead.interval
                )
            )
    return int(gap != 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
