"""Pages and comparisons as Markdown, JSON and JUnit XML. A user's names stay text in each."""

import html
import json
import re
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from harness.analysis.ranking import Ranking
from harness.analysis.verdicts import Comparison
from harness.reports.comparison import slice_name, verdict_sentence
from harness.reports.tables import Page

_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _plain(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))


def as_markdown(page: Page) -> str:
    blocks = [_plain(sentence) for sentence in (*page.lead, *page.conclusions)]
    for table in page.tables:
        rule = [":--" if column < table.labels else "--:" for column in range(len(table.header))]
        rows = [[*map(_plain, table.header)], rule, *([*map(_plain, row)] for row in table.rows)]
        blocks.append(f"### {_plain(table.title)}")
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(blocks) + "\n"


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records", double_precision=15))


def as_json(outcome: Ranking | Comparison) -> str:
    if isinstance(outcome, Ranking):
        content = {
            "budget_ms": outcome.budget_ms,
            "max_false_per_frame": outcome.max_false_per_frame,
            "recommended": outcome.recommended,
            "advice": outcome.advice,
            "networks": _records(outcome.table.reset_index()),
            "replay": _records(outcome.replay.table.reset_index()) if outcome.replay.sound else [],
            "notes": outcome.replay.notes,
            "broken": outcome.result.broken,
        }
    else:
        content = {
            "verdict": outcome.verdict,
            "exit_status": outcome.exit_status(),
            "regressions": _records(outcome.regressions),
            "notes": outcome.notes,
            "verdicts": _records(outcome.verdicts),
            "changed_frames": _records(outcome.changed_frames),
        }
    return json.dumps(content, indent=2) + "\n"


def _cases(
    outcome: Ranking | Comparison, allow_incomparable: bool
) -> list[tuple[str, str, str, str]]:
    """Network, name, JUnit's kind of result, and message."""
    cases: list[tuple[str, str, str, str]] = []
    if isinstance(outcome, Ranking):
        budget = f"p90 within {outcome.budget_ms:g} ms"
        for network, row in outcome.table.to_dict("index").items():
            if pd.isna(row["within_budget"]):
                cases.append((str(network), budget, "skipped", "not all were timed on a robot"))
            else:
                kind = "" if row["within_budget"] else "failure"
                cases.append((str(network), budget, kind, f"p90 is {row['latency_p90_ms']:.3g} ms"))
        broken = outcome.result.broken
        return cases + [(name, budget, "error", error) for name, error in broken.items()]
    fatal = () if allow_incomparable else outcome.incomparable.index
    failing, verdicts = outcome.regressions, outcome.verdicts
    failures_first = pd.concat([failing, verdicts.drop(index=failing.index)])
    for index, row in failures_first.to_dict("index").items():
        undecided = row["verdict"] in ("incomparable", "inconclusive")
        kind = "failure" if row["fails"] else "error" if index in fatal else "skipped" * undecided
        name = f"{slice_name(row)}: {row['metric']}"
        cases.append((row["network"], name, kind, verdict_sentence(row)))
    return cases


def as_junit(outcome: Ranking | Comparison, allow_incomparable: bool = False) -> str:
    cases = _cases(outcome, allow_incomparable)
    counts = {
        plural: str(sum(case[2] == kind for case in cases))
        for kind, plural in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped"))
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", counts, name="eyechart", tests=str(len(cases))
    )
    result = outcome.result if isinstance(outcome, Ranking) else outcome.b
    for note in result.manifest.reference_notes:
        properties = ElementTree.SubElement(suite, "properties")
        ElementTree.SubElement(properties, "property", name="labels", value=note)
    for network, name, kind, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=network, name=name)
        if kind:
            ElementTree.SubElement(case, kind, message=message)
    ElementTree.indent(root)
    return _NOT_XML.sub("?", ElementTree.tostring(root, "unicode", xml_declaration=True)) + "\n"
