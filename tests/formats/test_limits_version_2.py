"""Limits written at format version 2 open, whole, for ever. Never rewrite the sample."""

import json
from pathlib import Path

import harness
from harness.reports.limits import limits_page

SAMPLE = Path(__file__).parent / "limits_v2"


def test_limits():
    limits, stored = harness.load_limits(SAMPLE), json.loads((SAMPLE / "limits.json").read_text())
    assert limits.model_dump(mode="json", exclude_unset=True) == stored
    assert limits_page(limits).lead[0] == (
        "signs-0.25 sees a stop to 0.72 m, to 0.41 m in 1 m of fog, and until 37% is hidden."
    )
