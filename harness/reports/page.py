"""The HTML report: one file, which fetches nothing."""

import base64
import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.analysis.advice import advice_on
from harness.analysis.ranking import Ranking
from harness.analysis.realism import Realism
from harness.analysis.result_set import ResultSet
from harness.analysis.verdicts import Comparison
from harness.core.errors import counted
from harness.reports import sections
from harness.reports.charts import Chart
from harness.reports.comparison import verdict_lines
from harness.reports.explorers import class_rivals, sliders
from harness.reports.gallery import Gallery, data_url, frames_link
from harness.reports.printing import printed_parts
from harness.reports.tables import broken_notes
from harness.reports.terms import TERMS, term_in
from harness.store.limits import Limits

_SCRIPTS = ("page.js", "frames.js", "gallery.js", "explorers.js")


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("harness.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(frames_link=frames_link, printed_parts=printed_parts, term_in=term_in)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates


@dataclass(frozen=True)
class _Inline:
    """Our own style or script. The page's security policy allows it by its hash, and no other."""

    text: Markup

    @classmethod
    def of(cls, *names: str) -> "_Inline":
        loader = PackageLoader("harness.reports")
        text = "\n".join(loader.get_source(Environment(), name)[0] for name in names)
        return cls(Markup(text.replace("\r\n", "\n")))  # as a browser reads it

    @property
    def hash(self) -> str:
        return f"sha256-{base64.b64encode(hashlib.sha256(self.text.encode()).digest()).decode()}"


def _extent(result: ResultSet) -> str:
    """How the source's frames become the larger number that the tables count."""
    scenarios, variants = result.manifest.scenarios, len(result.manifest.conditions)
    frames, episodes = sum(one.frames for one in scenarios), sum(one.episodes for one in scenarios)
    text = counted(frames, "frame") + f" of {counted(episodes, 'episode')}" * (episodes < frames)
    if (seen := len(result.frames) // max(1, len(result.networks))) > frames:
        text += f", in {variants} variants (conditions and severities),"
        return f"{text} make {seen:,} frames for each network."
    return f"{text}."


def _mood(comparison: Comparison) -> str:
    if len(comparison.regressions):
        return "failed"
    return "unsure" if comparison.verdict in ("incomparable", "inconclusive") else "passed"


@dataclass
class Report:
    ranking: Ranking
    comparison: Comparison | None = None
    history: pd.DataFrame | None = None
    steps: pd.DataFrame | None = None
    limits: Limits | None = None
    realism: Realism | None = None

    def __post_init__(self) -> None:
        if self.comparison:
            regressed = frozenset(self.comparison.regressions["network"])
            self.ranking = replace(self.ranking, regressed=regressed)

    def _advice(self) -> tuple[list[str], list[str]]:
        """What is shown at once, and what is folded."""
        ranking, manifest = self.ranking, self.ranking.result.manifest
        if not ranking.result.networks:
            return broken_notes(ranking.result.broken), []
        leading = [
            *manifest.throttling_notes,
            *(one for choice in ranking.choices for one in islice(advice_on(choice, ranking), 2)),
            *broken_notes(ranking.result.broken),
        ]
        said = {*leading, *manifest.reference_notes}
        return leading, [one for one in dict.fromkeys(ranking.advice) if one not in said]

    @cached_property
    def _sections(self) -> list[sections.Section]:
        has_networks = bool(self.ranking.result.networks)
        parts = [
            *([sections.against_baseline(self.comparison)] if self.comparison else ()),
            *(sections.findings(self.ranking) if has_networks else ()),
            *([sections.limits(self.limits)] if self.limits else ()),
            *([sections.realism(self.realism)] if self.realism else ()),
            *(sections.over_time(self.ranking) if has_networks else ()),
        ]
        if self.history is not None and self.steps is not None:
            parts.append(sections.trends(self.history, self.steps))
        return parts

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self._sections for chart in section.charts]

    def _data(self, gallery: Gallery) -> dict[str, object]:
        """For the script."""
        rivals = class_rivals(self.ranking.result)
        return {"gallery": gallery.data(), "sliders": sliders(self.ranking), "rivals": rivals}

    def html(self) -> str:
        result, comparison = self.ranking.result, self.comparison
        headline, lines = verdict_lines(comparison) if comparison else ("", [])
        shown = [chart for chart in self.charts if chart.on_page]
        gallery = Gallery(result, comparison) if result.networks else None
        template = _templates().get_template("report.html")
        return template.render(
            manifest=result.manifest,
            extent=_extent(result),
            headline=headline,
            verdict_lines=lines,
            mood=_mood(comparison) if comparison else "",
            changed=gallery.changed if gallery else [],
            advice=self._advice(),
            sections=[one for one in self._sections if one.has_content],
            drawn={chart.name: data_url(chart.render("svg"), "svg+xml") for chart in shown},
            terms=sorted(TERMS, key=lambda term: term.name.lower()),
            data=gallery and self._data(gallery),
            style=_Inline.of("report.css"),
            script=_Inline.of(*_SCRIPTS),
        )
