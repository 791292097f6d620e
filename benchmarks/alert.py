"""What each committed alert adds to a frame's latency."""

import harness
from benchmarks.measuring import Targets, workplace

ALLOWED_MS, ALLOWED_SHARE = 0.3, 0.1


def main():
    targets = Targets()
    with workplace() as here:
        timed = harness.run(
            "crowd", networks=["signs-*", "eyebots-*"], conditions="clean,weather:3", out=here / "r"
        ).latency
    for name, own in timed.groupby("network", sort=False):
        alert = own["alert_ms"].median()
        detector = (own["total_ms"] - own["alert_ms"]).median()
        allowed = max(ALLOWED_MS, ALLOWED_SHARE * detector)
        what = f"{name}: {alert:.3f} ms on top of {detector:.2f}"
        targets.under(what, alert / allowed, 1, "{:.0%} of the allowance")
    targets.exit()


main()
