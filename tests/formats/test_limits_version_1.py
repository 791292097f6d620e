"""Limits written at format version 1 open, whole, for ever. Never rewrite the sample."""

import json
from pathlib import Path

import harness
from harness.reports.limits import limits_page

SAMPLE = Path(__file__).parent / "limits_v1"


def test_limits():
    limits = harness.load_limits(SAMPLE)
    assert limits.model_dump(mode="json", exclude_unset=True) == json.loads(
        (SAMPLE / "limits.json").read_text()
    )
    page = limits_page(limits)
    assert ["fog", "3.3 m visibility (3.5–2.8)"] in page.tables[0].rows
    assert "down to 3.3 m visibility (fog)" in page.conclusions[0]
    assert [len(table.rows) for table in page.tables] == [4, 6, 5]
