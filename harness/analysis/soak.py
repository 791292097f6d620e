"""What a sustained run showed."""

import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.core.machine import faults_in, flags_over, was_throttled
from harness.store.manifest import SoakRecord


def soak_table(result: ResultSet) -> pd.DataFrame:
    """A row for each working network in each interval, oldest first."""
    rows = [one.model_dump() for one in result.manifest.soak if one.network in result.networks]
    table = pd.DataFrame(rows, columns=list(SoakRecord.model_fields))
    return table.astype({"temperature_c": float})


def _latency_note(name: str, intervals: pd.DataFrame) -> str:
    # Over a tenth of the run at each end, so that one disturbed interval does not decide it.
    p90, count = intervals["p90_ms"], max(1, len(intervals) // 10)
    first, last = p90.head(count).median(), p90.tail(count).median()
    return f"{name}'s p90 went from {first:.4g} to {last:.4g} ms ({last / first - 1:+.0%})"


def soak_notes(result: ResultSet) -> list[str]:
    table = soak_table(result)
    if table.empty:
        return []
    changes = [_latency_note(str(name), own) for name, own in table.groupby("network", sort=False)]
    notes = [f"Over a soak of {table['minutes'].max():.3g} minutes, {'; '.join(changes)}."]
    if len(degrees := table["temperature_c"].dropna()):
        first, highest = degrees.iloc[0], degrees.max()
        notes.append(f"The temperature began at {first:.0f} °C, and peaked at {highest:.0f} °C.")
    if slowed := [one for one in result.manifest.soak if was_throttled(one.throttled)]:
        faults = faults_in(flags_over([one.throttled for one in slowed]))
        notes.append(f"The Pi was slowed by {faults}, first after {slowed[0].minutes:.3g} minutes.")
    return notes
